# build.sh runs nfpm in a folder that holds the archive's contents.
name: qstream
arch: ${GOARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The qstream authors
license: Apache-2.0
description: |
  Priced jobs and fair priorities from PBS accounting logs
  Streams the accounting logs of OpenPBS and PBS Pro through Kafka to job
  documents in OpenSearch, and writes priorities back to PBS.
contents:
  - { src: qstream, dst: /usr/bin/qstream }
  - { src: qstream.yaml, dst: /etc/qstream/qstream.yaml, type: config|noreplace }
  - { src: environment, dst: /etc/qstream/environment, type: config|noreplace, file_info: { mode: 0600 } }
  - { src: systemd, dst: /usr/lib/systemd/system, type: tree }
  - { src: sysusers.conf, dst: /usr/lib/sysusers.d/qstream.conf }
  - { src: completion/qstream.bash, dst: /usr/share/bash-completion/completions/qstream }
  - { src: completion/qstream.fish, dst: /usr/share/fish/vendor_completions.d/qstream.fish }
  - { src: completion/qstream.zsh, dst: /usr/share/zsh/vendor-completions/_qstream, packager: deb }
  - { src: completion/qstream.zsh, dst: /usr/share/zsh/site-functions/_qstream, packager: rpm }
  - { src: share, dst: /usr/share/qstream, type: tree }
  - { src: doc, dst: /usr/share/doc/qstream, type: tree }
scripts:
  postinstall: ../postinstall.sh
  preremove: ../preremove.sh
