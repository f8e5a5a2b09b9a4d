FROM python:3.14-slim

# Figures in PNG need a font for each script that users' labels may be in.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-wqy-microhei fonts-noto-core && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home cogfit
RUN pip install --no-cache-dir uv
COPY . /src
RUN uv pip install --system --no-cache --compile-bytecode --constraints /src/requirements.txt /src

USER cogfit
WORKDIR /home/cogfit
# A volume mounted here inherits this owner, and keeps the compiled kernels between containers.
RUN mkdir .cache
# For pg_dump and pg_restore, which must be as new as the server. Debian's are older.
RUN python -m cogfit_server.install
ENTRYPOINT ["cogfit"]
CMD ["--help"]
