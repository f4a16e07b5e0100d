# For Kubeflow's Spark operator, in place of the Job. Apply k8s/base first.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: tlsm-predict
  namespace: tlsm
spec:
  type: Python
  mode: cluster
  sparkVersion: 4.3.0
  image: tlsm-spark:0.2.0
  mainApplicationFile: local:///opt/tlsm/jobs/predict.py
  arguments: ["--input=s3a://my-bucket/posts", "--output=s3a://my-bucket/run"]
  restartPolicy: {type: OnFailure, onFailureRetries: 2, onFailureRetryInterval: 60}
  sparkConf:
    spark.authenticate: "true"
    spark.driver.maxResultSize: 2g
    spark.kubernetes.driver.ownPersistentVolumeClaim: "false"
    spark.kubernetes.driver.reusePersistentVolumeClaim: "false"
    spark.kubernetes.driver.service.deleteOnTermination: "false"
  driver:
    serviceAccount: tlsm-driver
    cores: 2
    memory: 4g
    memoryOverhead: 3g
    template:
      spec:
        securityContext: &pod
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        volumes: &volumes
          - {name: tmp, emptyDir: {}}
        containers:
          - &container
            name: spark-kubernetes-driver
            envFrom:
              - secretRef: {name: tlsm-storage, optional: true}
            securityContext:
              allowPrivilegeEscalation: false
              readOnlyRootFilesystem: true
              capabilities: {drop: [ALL]}
            volumeMounts:
              - {name: tmp, mountPath: /tmp}
  executor:
    serviceAccount: tlsm-executor
    instances: 4
    cores: 4
    memory: 4g
    memoryOverhead: 4g
    template:
      spec:
        securityContext: *pod
        volumes: *volumes
        containers:
          - {<<: *container, name: spark-kubernetes-executor}
