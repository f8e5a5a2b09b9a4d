FROM python:3.14-slim

RUN useradd --create-home cogfit
RUN pip install --no-cache-dir uv
COPY . /src
RUN uv pip install --system --no-cache --compile-bytecode --constraints /src/requirements.txt /src

USER cogfit
WORKDIR /home/cogfit
# A volume mounted here inherits this owner, and keeps the compiled kernels between containers.
RUN mkdir .cache
ENTRYPOINT ["cogfit"]
CMD ["--help"]
