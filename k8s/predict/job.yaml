# The Job's pod is Spark's driver, and owns the executors, so all of them go with the Job.
apiVersion: batch/v1
kind: Job
metadata:
  name: tlsm-predict
spec:
  # A second attempt resumes from the stages that the first finished.
  backoffLimit: 2
  # By default, an evicted driver would be replaced while it still runs.
  podReplacementPolicy: Failed
  template:
    metadata:
      labels: {spark-role: driver}
    spec:
      serviceAccountName: tlsm-driver
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: driver
          image: set-from-settings
          envFrom:
            - configMapRef: {name: tlsm-settings}
            - secretRef: {name: tlsm-storage, optional: true}
          env:
            - {name: JOB, value: predict}
            - {name: INPUT, value: $(POSTS)}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: SPARK_DRIVER_BIND_ADDRESS
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          args:
            - driver
            - --master=k8s://https://kubernetes.default.svc
            - --name=tlsm-$(JOB)
            - --properties-file=/opt/tlsm/conf/cluster.conf
            - --extra-properties-file=/etc/tlsm/spark.conf
            - --conf=spark.driver.host=$(SPARK_DRIVER_BIND_ADDRESS)
            - --conf=spark.kubernetes.driver.pod.name=$(POD_NAME)
            - --conf=spark.kubernetes.container.image=$(IMAGE)
            - /opt/tlsm/jobs/$(JOB).py
            - --input=$(INPUT)
            - --output=$(RUN)
          resources:
            # spark.driver.memory, and the rest for the driver's Python.
            requests: {cpu: 2, memory: 7Gi}
            limits: {memory: 7Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: spark, mountPath: /etc/tlsm}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: spark, configMap: {name: tlsm-spark}}
        - {name: tmp, emptyDir: {}}
