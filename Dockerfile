FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir "/source[production]" && rm -r /source && useradd --uid 1000 --create-home heldout
USER heldout
WORKDIR /project
ENV DAGSTER_DISABLE_TELEMETRY=1
ENTRYPOINT ["heldout"]
