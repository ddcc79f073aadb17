package pbs

import "strings"

// CommandLine spells a command for a shell, for people to read or paste.
func CommandLine(command string, args ...string) string {
	for _, arg := range args {
		command += " " + Quote(arg)
	}
	return command
}

// Quote makes a text one word for a shell.
func Quote(word string) string {
	if word == "" || strings.ContainsFunc(word, needsQuotes) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

func needsQuotes(c rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-=,./:@", c)
}
