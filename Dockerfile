# The base must have glibc: the CEL library has no wheel for musl, and so none for Alpine.
FROM python:3.11-slim AS build
RUN python -m venv /opt/controlplane
WORKDIR /source
COPY requirements.txt .
RUN /opt/controlplane/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/controlplane/bin/pip install --no-cache-dir --no-deps . && /opt/controlplane/bin/pip check

FROM python:3.11-slim
COPY --from=build /opt/controlplane /opt/controlplane
# A new named volume takes the owner and the mode of the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --create-home controlplane \
    && install -d -o controlplane -g controlplane -m 700 /data /keys
ENV PATH=/opt/controlplane/bin:$PATH CONTROLPLANE_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
EXPOSE 6443
# Requests and jobs get 25 s to finish at SIGTERM, so run this with `--stop-timeout 30`.
ENTRYPOINT ["controlplane"]
CMD ["serve", "--host", "0.0.0.0"]
