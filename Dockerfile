FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/satelit
COPY requirements.txt .
RUN /opt/satelit/bin/pip install --no-cache-dir --require-hashes -r requirements.txt
COPY . .
RUN /opt/satelit/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 satelit && install --directory --owner satelit --mode 700 /data
COPY --from=build /opt/satelit /opt/satelit
ENV PATH=/opt/satelit/bin:$PATH PYTHONUNBUFFERED=1 SATELIT_DATA_DIR=/data
# Your own tool apps are found here.
WORKDIR /app
USER 10001
EXPOSE 8000
CMD ["satelit", "serve", "--host", "0.0.0.0"]
