# The sandbox's Python packages, from wheels that were fetched beforehand, for an engine that can reach no index.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
COPY . /opt/wheels
RUN python3 -m pip install --quiet --break-system-packages --no-cache-dir --no-index --find-links /opt/wheels \
      --requirement /opt/wheels/requirements.txt
