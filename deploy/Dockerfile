# From the repository's root: docker build -f deploy/Dockerfile -t qstream .
# The image has no PBS commands, so snapshots and priorities need the package on the controller.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=unknown
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -X main.version=$VERSION" -o /qstream ./cmd/qstream

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /qstream /usr/bin/qstream
EXPOSE 8470
ENTRYPOINT ["/usr/bin/qstream"]
CMD ["demo", "--listen", ":8470"]
