#!/usr/bin/env bash
# Usage: build.sh VERSION ARCH...
# Writes an archive, a .deb and an .rpm for each architecture, and their checksums, to dist/.
set -euo pipefail
umask 022
cd "$(dirname "$0")/../.."

version=$1
dist=$PWD/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# dpkg and rpm must sort these as git does: v1.2.0-rc1 < v1.2.0 < v1.2.0-3-gabc. Before any tag, commits are counted.
if [[ $version =~ ^v?[0-9]+\.[0-9] ]]; then
  PACKAGE_VERSION=$(sed -E 's/^v//; s/-([0-9]+-g|dirty)/+\1/; s/^([0-9.]+)-/\1~/; s/-/./g' <<<"$version")
else
  PACKAGE_VERSION=0.0.0+$(git rev-list --count HEAD 2>/dev/null || echo 0).g${version//-/.}
fi
export PACKAGE_VERSION

GOBIN=$work go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.43.0
cp deploy/package/{postinstall,preremove}.sh "$work"

common=$work/common
mkdir -p "$common"/{completion,doc,share/examples}
cp -RL deploy/{qstream.yaml,systemd} deploy/package/{environment,sysusers.conf} "$common"
cp -R README.md LICENSE docs "$common/doc"
cp -R deploy/{alerts,dashboards,operator} "$common/share"
cp -R examples/{logs,prices.csv} "$common/share/examples"
for shell in bash fish zsh; do
  bin/qstream completion $shell >"$common/completion/qstream.$shell"
done
chmod -R u=rwX,go=rX "$common"

rm -rf "$dist"
mkdir "$dist"
for arch in "${@:2}"; do
  name=qstream_${PACKAGE_VERSION}_linux_$arch
  cp -R "$common" "$work/$name"
  GOOS=linux GOARCH=$arch go build -trimpath -ldflags "-s -X main.version=$version" -o "$work/$name/qstream" ./cmd/qstream
  tar -C "$work" --owner 0 --group 0 -czf "$dist/$name.tar.gz" "$name"
  for format in deb rpm; do
    GOARCH=$arch env -C "$work/$name" ../nfpm package --config "$PWD/deploy/package/nfpm.yaml" --packager $format --target "$dist"
  done
done
cd "$dist"
sha256sum qstream* >SHA256SUMS
