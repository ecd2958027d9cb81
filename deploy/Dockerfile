# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM litestream/litestream:0.5.17 AS litestream

FROM python:3.11-slim AS build
# base, or postgres for several nodes.
ARG LOCK=base
WORKDIR /src
COPY requirements requirements
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --require-hashes -r requirements/base.txt -r requirements/${LOCK}.txt
COPY pyproject.toml README.md LICENSE ./
COPY gateway gateway
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
COPY --from=litestream /usr/local/bin/litestream /usr/local/bin/litestream
COPY --from=build /opt/venv /opt/venv
# A new volume takes its owner and mode from the folder that it covers.
RUN litestream version \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data gateway \
    && install -d -o gateway -g gateway -m 700 /data /replica /models /keys
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HF_HOME=/models \
    MEMORY_GATEWAY_HOME=/data \
    MEMORY_GATEWAY_HOST=0.0.0.0 \
    MEMORY_GATEWAY_PORT=8765 \
    MEMORY_GATEWAY_IN_CONTAINER=on \
    MEMORY_GATEWAY_SHOW_URL=off
USER 10001:10001
VOLUME ["/data", "/models"]
EXPOSE 8765
# The start period covers a restore from the replica, and the wait for its lease.
HEALTHCHECK --interval=15s --timeout=5s --start-period=2m \
    CMD ["python", "-c", "import os, sys, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['MEMORY_GATEWAY_PORT'])); c.request('GET', '/ready'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["memory-gateway"]
CMD ["serve"]
