# Untested: this file has not been built by a Docker engine.
# From the project's root:  docker build -f config/deploy/Dockerfile -t raschcat .
FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home raschcat \
    && install --directory --owner raschcat --mode 700 /data

USER raschcat
WORKDIR /home/raschcat
# Compile the engine now, so that a container on the same kind of CPU starts from the cache.
RUN raschcat demo --exit

EXPOSE 8000
ENTRYPOINT ["raschcat"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/data"]
