# Three coordinators and a fleet of workers. docs/guides/deploying.md says how to make the three secrets.
apiVersion: v1
kind: Service
metadata:
  name: sheaf
spec:
  clusterIP: None
  # A coordinator is ready only once it has found the others by these names.
  publishNotReadyAddresses: true
  selector: {app: sheaf-coordinator}
  ports:
    - {name: calls, port: 7070}
    - {name: raft, port: 7071}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sheaf
spec:
  serviceName: sheaf
  replicas: 3
  # The first is not ready until a second runs. Updates still go one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app: sheaf-coordinator}
  template:
    metadata:
      labels: {app: sheaf-coordinator}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 707
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app: sheaf-coordinator}
      containers:
        - name: coordinator
          image: sheaf:local
          args: [coordinator, --cluster, /run/sheaf/$(POD).yaml, --data-dir, /var/lib/sheaf/data, --metrics-addr, ":9707", --log-json]
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: metrics, containerPort: 9707}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cluster, mountPath: /run/sheaf, readOnly: true}
            - {name: data, mountPath: /var/lib/sheaf}
      volumes:
        - name: cluster
          secret: {secretName: sheaf-coordinators, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sheaf
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: sheaf-coordinator}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sheaf-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: sheaf-worker}
  template:
    metadata:
      labels: {app: sheaf-worker}
    spec:
      # Jobs run here, and get nothing of the API server's.
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's first process then reaps what jobs leave behind.
      shareProcessNamespace: true
      # Above --drain-timeout.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        fsGroup: 707
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: sheaf:local
          args: [worker, --cluster, /run/sheaf/worker.yaml, --scratch, /var/cache/sheaf/scratch, --slots, "2", --metrics-addr, ":9707", --log-json]
          envFrom:
            - secretRef: {name: sheaf-s3, optional: true}
          ports:
            - {name: metrics, containerPort: 9707}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          resources:
            requests: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cluster, mountPath: /run/sheaf, readOnly: true}
            - {name: scratch, mountPath: /var/cache/sheaf}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: cluster
          secret: {secretName: sheaf-worker, defaultMode: 0440}
        - {name: scratch, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
