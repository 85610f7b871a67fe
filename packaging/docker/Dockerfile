# From the top of the checkout: docker build -f packaging/docker/Dockerfile -t paddock .
FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 make build

FROM debian:bookworm-slim
ENV ZOO_CONF_DIR=/conf ZOO_DATA_DIR=/data ZOO_DATA_LOG_DIR=/datalog ZOO_LOG_DIR=/logs
ENV ZOOCFGDIR=/conf PATH=/opt/paddock/bin:$PATH
# The official image's user, so that its volumes fit.
RUN groupadd --gid 1000 zookeeper && useradd --uid 1000 --gid 1000 zookeeper && \
    install -d -o zookeeper -g zookeeper /conf /data /datalog /logs
COPY --from=build /src/bin /opt/paddock/bin
COPY packaging/docker/docker-entrypoint.sh /
WORKDIR /opt/paddock
VOLUME ["/data", "/datalog", "/logs"]
EXPOSE 2181 2888 3888
ENTRYPOINT ["/docker-entrypoint.sh"]
CMD ["zkServer.sh", "start-foreground"]
