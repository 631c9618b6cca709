# One image for the pipeline's steps, the MLflow server and the model server.
# Build and push it with k8s/build-image.sh. The base needs only Python 3.14, with venv.
ARG BASE_IMAGE=docker.io/library/python:3.14-slim-bookworm

# Only the lists of requirements leave this stage, so other edits to pyproject.toml reinstall nothing.
FROM ${BASE_IMAGE} AS requirements
COPY pyproject.toml constraints.txt /lists/
RUN cd /lists && python3 -c "import tomllib; \
project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
print(*project['dependencies'], *project['optional-dependencies']['server'], sep='\n')" \
    > requirements.txt && rm pyproject.toml \
    && grep '^nvidia-' constraints.txt > cuda.txt \
    && grep -E '^(torch|triton)==' constraints.txt > torch.txt

FROM ${BASE_IMAGE}
# torch looks up the user's name and home, and a cluster may assign a uid that has neither.
ENV PATH=/opt/venv/bin:$PATH USER=mcm HOME=/tmp PYTHONUNBUFFERED=1 GIT_PYTHON_REFRESH=quiet \
    MLFLOW_DISABLE_TELEMETRY=true PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /tmp

# CUDA and torch have a layer each, which outlasts other pins and takes less disk to commit.
# The optional secrets are a pip.conf (a private mirror) and the CA bundle that it may name.
COPY --from=requirements /lists/cuda.txt /opt/lists/
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    python3 -m venv /opt/venv && pip install -q --no-compile --no-deps -r /opt/lists/cuda.txt

COPY --from=requirements /lists/torch.txt /opt/lists/
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    pip install -q --no-compile --no-deps -r /opt/lists/torch.txt

COPY --from=requirements /lists /opt/lists
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    pip install -q --no-compile -r /opt/lists/requirements.txt -c /opt/lists/constraints.txt \
    && (python3 -m compileall -qq -j0 -x '/tests?/' /opt/venv/lib || true)

COPY pyproject.toml README.md LICENSE /opt/source/
COPY mcm /opt/source/mcm
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=ca \
    pip install -q --no-deps /opt/source

USER 65532:65532
CMD ["mcm", "--help"]
