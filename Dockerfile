ARG BUILD_IMAGE=golang:1.26-bookworm
# It needs git 2.38 or later. This one has npm for the agents, and a C toolchain.
ARG BASE_IMAGE=node:22-bookworm

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -o /bloom ./cmd/bloom

# Actions starts a container as root in the workspace, so there is no USER or WORKDIR; bloom gives up root itself.
FROM ${BASE_IMAGE}
# Without Git LFS an agent would see pointer files, and commit large files as they are.
RUN command -v git-lfs || { apt-get update && apt-get install -y --no-install-recommends git-lfs && rm -rf /var/lib/apt/lists; }
RUN git lfs install --system --skip-repo
COPY --from=build /bloom /usr/local/bin/bloom
# No shell comes first: dash would drop the inputs that have a hyphen.
ENTRYPOINT ["/usr/local/bin/bloom", "action", "--unprivileged"]
