# Three servers. Clients connect to paddock:2181. Set the image to one that your cluster can pull.
apiVersion: v1
kind: Service
metadata:
  name: paddock
spec:
  selector: {app: paddock}
  ports:
    - {name: client, port: 2181}
---
apiVersion: v1
kind: Service
metadata:
  name: paddock-peers
spec:
  clusterIP: None
  # A server is ready only with a quorum, so the servers must find each other before then.
  publishNotReadyAddresses: true
  selector: {app: paddock}
  ports:
    - {name: quorum, port: 2888}
    - {name: election, port: 3888}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: paddock
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: paddock}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: paddock
spec:
  serviceName: paddock-peers
  # Change ZOO_SERVERS with it.
  replicas: 3
  # The first server cannot become ready alone. Updates still go one at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: paddock}
  template:
    metadata:
      labels: {app: paddock}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: paddock}
      containers:
        - name: paddock
          image: paddock
          imagePullPolicy: IfNotPresent
          # Pod paddock-0 is server 1.
          command:
            - bash
            - -c
            - ZOO_MY_ID=$((${HOSTNAME##*-} + 1)) exec /docker-entrypoint.sh zkServer.sh start-foreground
          env:
            - name: ZOO_SERVERS
              value: >-
                server.1=paddock-0.paddock-peers:2888:3888;2181
                server.2=paddock-1.paddock-peers:2888:3888;2181
                server.3=paddock-2.paddock-peers:2888:3888;2181
            # One volume holds both snapshots and log.
            - {name: ZOO_DATA_LOG_DIR, value: /data}
            # A new pod's name may point at the old pod for a while.
            - {name: ZOO_CFG_EXTRA, value: quorumListenOnAllIPs=true}
          ports:
            - {name: client, containerPort: 2181}
            - {name: quorum, containerPort: 2888}
            - {name: election, containerPort: 3888}
          # Serving, which takes a quorum.
          readinessProbe:
            exec:
              command: [zkServer.sh, status]
            periodSeconds: 5
            timeoutSeconds: 6
          # Any answer will do, since a restart mends neither a long recovery nor a lost quorum. No whitelist
          # turns srvr off.
          livenessProbe:
            exec:
              command: [bash, -c, "exec 3<>/dev/tcp/127.0.0.1/2181 && printf srvr >&3 && grep -q . <&3"]
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
