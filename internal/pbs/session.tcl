# Serves requests from standard input, one on each line. Their words are data and are never evaluated.
# Each answer is "qstream", PBS's error number, and perhaps a value.

proc attribute {object name} {
    foreach pair [lindex $object 1] {
        if {[lindex $pair 0] eq $name} { return [lindex $pair 1] }
    }
    return ""
}

proc handle {verb subject words} {
    global pbs_errno
    switch -exact -- $verb {
        connect { pbsconnect }
        alter {
            set changes {}
            foreach {resource value} $words { lappend changes [list Resource_List $resource $value] }
            pbsalterjob $subject $changes
        }
        ring {
            # pbsholdjob sets a system hold, which an operator may not.
            pbsalterjob $subject {{Hold_Types {} u}}
            if {$pbs_errno == 0} { pbsalterjob $subject {{Hold_Types {} n}} }
        }
        server { return [attribute [pbsstatserv] $subject] }
        jobs {
            foreach queue [pbsstatque] {
                if {[lindex $queue 0] eq $subject} { return [attribute $queue total_jobs] }
            }
            return 0
        }
    }
    return ""
}

proc serve {} {
    global pbs_errno
    while {[gets stdin line] >= 0} {
        set words [split $line " "]
        set value [handle [lindex $words 0] [lindex $words 1] [lrange $words 2 end]]
        puts "qstream $pbs_errno $value"
        flush stdout
    }
}

# After an error the interpreter would go back to evaluating its input, so it exits.
if {[catch serve problem]} { puts stderr $problem }; exit
