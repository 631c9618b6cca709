apiVersion: apps/v1
kind: Deployment
metadata:
  name: mlflow
spec:
  strategy: {type: Recreate} # two versions must not share one schema
  selector:
    matchLabels: {app: mlflow}
  template:
    metadata:
      labels: {app: mlflow}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set MLFLOW_PORT to a URL
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mlflow
          image: mcm
          command:
            - mlflow
            - server
            - --app-name=basic-auth
            # The address and the login come from the PG* variables, so no log can show them.
            - --backend-store-uri=postgresql+psycopg://
          envFrom:
            - configMapRef: {name: mlflow}
            - secretRef: {name: mcm-s3}
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: mcm-postgres, key: password}
            - name: MLFLOW_AUTH_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: mcm-mlflow, key: MLFLOW_TRACKING_PASSWORD}
            - name: MLFLOW_FLASK_SERVER_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: mcm-mlflow-server, key: secret-key}
          ports:
            - {name: http, containerPort: 5000}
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
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: login, mountPath: /etc/mlflow}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: login, configMap: {name: mlflow-login}}
---
apiVersion: v1
kind: Service
metadata:
  name: mlflow
spec:
  selector: {app: mlflow}
  ports:
    - {name: http, port: 5000, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mlflow
spec:
  podSelector:
    matchLabels: {app: mlflow}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: champion}
        - namespaceSelector:
            matchLabels: {mcm-client: "true"}
      ports:
        - port: 5000
