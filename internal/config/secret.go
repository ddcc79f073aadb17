package config

import (
	"errors"
	"io/fs"
	"strings"
)

// Secret is a password. It comes from a variable or a file, and prints as stars.
type Secret string

func (Secret) String() string { return "*****" }

// ReadPassword is called when a connection opens, so that a command needs only the passwords that it uses.
// It is empty for a mechanism that has none.
func (s SASL) ReadPassword() (string, error) {
	if s.Mechanism == "" || s.Mechanism == MSKIAM {
		return "", nil
	}
	return s.Password.read("kafka.sasl", s.PasswordFile)
}

// ReadPassword is empty without a username.
func (o OpenSearch) ReadPassword() (string, error) {
	if o.Username == "" {
		return "", nil
	}
	return o.Password.read("opensearch", o.PasswordFile)
}

// ReadPassword is empty if none is set.
func (p Page) ReadPassword() (string, error) {
	if p.Password == "" && p.PasswordFile == "" {
		return "", nil
	}
	return p.Password.read("page", p.PasswordFile)
}

func (s Secret) read(section string, file Path) (string, error) {
	if s == "" && file != "" {
		data, err := file.Read()
		if errors.Is(err, fs.ErrPermission) {
			return "", Unreadable(section+".password_file", err)
		}
		if err != nil {
			return "", Invalid("%s.password_file: %w", section, err)
		}
		s = Secret(strings.TrimRight(string(data), "\r\n"))
	}
	if s == "" {
		variable := variableName(section + ".password")
		return "", Invalid("%s: the username needs a password, in password_file or %s", section, variable)
	}
	return string(s), nil
}

// Unreadable is the error for a password or key that this process is not allowed to read.
// It happens to root too: root's units lack the capability to read other users' files.
func Unreadable(setting string, err error) error {
	const remedy = "for the systemd units, give the file the owner root, the group qstream and mode 0640"
	return Invalid("%s: %w; %s", setting, err, remedy)
}
