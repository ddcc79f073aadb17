# Serves requests from standard input, one on each line. Their words are data and are never evaluated.
# Each answer is "qstream" and PBS's error number.

proc handle {verb subject words} {
    switch -exact -- $verb {
        connect { pbsconnect }
        alter {
            set changes {}
            foreach {resource value} $words { lappend changes [list Resource_List $resource $value] }
            pbsalterjob $subject $changes
        }
    }
}

proc serve {} {
    global pbs_errno
    while {[gets stdin line] >= 0} {
        set words [split $line " "]
        handle [lindex $words 0] [lindex $words 1] [lrange $words 2 end]
        puts "qstream $pbs_errno"
        flush stdout
    }
}

# After an error the interpreter would go back to evaluating its input, so it exits.
if {[catch serve problem]} { puts stderr $problem }; exit
