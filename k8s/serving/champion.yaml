apiVersion: apps/v1
kind: Deployment
metadata:
  name: champion
spec:
  selector:
    matchLabels: {app: champion}
  template:
    metadata:
      labels: {app: champion}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set MLFLOW_PORT to a URL
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: champion
          image: mcm
          # The alias is read at the start, so restart this after a promotion.
          command: [mlflow, models, serve, "--model-uri=models:/$(SPLIT)@champion", --env-manager=local]
          envFrom:
            - configMapRef: {name: champion} # SPLIT
            - secretRef: {name: mcm-mlflow}
          env:
            - {name: MLFLOW_TRACKING_URI, value: "http://mlflow:5000"}
            - {name: MLFLOW_HOST, value: 0.0.0.0}
            - {name: MLFLOW_PORT, value: "8080"}
            - {name: MLFLOW_WORKERS, value: "1"}
            - {name: MCM_DEVICE, value: cpu}
            - name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: {resource: limits.cpu}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: champion
spec:
  selector: {app: champion}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# The server has no login of its own.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: champion
spec:
  podSelector:
    matchLabels: {app: champion}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {mcm-client: "true"}
      ports:
        - port: 8080
