# The chart's sandbox manager. Under bubblewrap a sandbox sees the manager's own /usr, so this is the sandboxes' image
# with bubblewrap and the binary added.
ARG SERVER_IMAGE=brocket-server
ARG SANDBOX_IMAGE=brocket-sandbox

FROM ${SERVER_IMAGE} AS server

FROM ${SANDBOX_IMAGE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends bubblewrap \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data brocket && install -d -o brocket -g brocket -m 700 /data
COPY --from=server /usr/local/bin/brocket /usr/local/bin/brocket
ENV BROCKET_DATA_DIR=/data
USER 10001:10001
ENTRYPOINT ["brocket"]
