"""The manifests in k8s/, against a real API server, Job controller and garbage collector."""

import json
import shutil

import pytest
import yaml
from kube import started_cluster
from toys import ROOT, communities_of, save

IMAGE = "example.invalid/tlsm-spark:test"


@pytest.fixture(scope="module")
def cluster(s3, tmp_path_factory):
    """A cluster set up as the manual says, with one small executor."""
    folder = tmp_path_factory.mktemp("kubernetes")
    manifests = shutil.copytree(ROOT / "k8s", folder / "k8s")
    places = "POSTS=s3a://tlsm/posts\nNEW_POSTS=s3a://tlsm/new\nRUN=s3a://tlsm/scheduled\n"
    save(manifests / "base/settings.env", f"IMAGE={IMAGE}\n{places}")
    with (manifests / "base/spark.conf").open("a") as conf:
        print(
            *s3.properties,
            "spark.executor.instances=1",
            "spark.executor.cores=1",
            sep="\n",
            file=conf,
        )
    with started_cluster(folder) as cluster:
        cluster.kubectl("apply", "-k", manifests / "base")
        literals = (f"--from-literal={name}={value}" for name, value in s3.credentials.items())
        cluster.kubectl("create", "secret", "generic", "tlsm-storage", *literals)
        for overlay in ("daily", "predict"):
            assert not cluster.get("jobs")["items"]
            cluster.kubectl("apply", "-k", manifests / overlay)
        yield cluster


def started_pod(cluster, creator, selector):
    """Return the pod that a process creates, once the configuration that it mounts is there."""
    [pod] = creator.wait_until(lambda: cluster.pods(selector))
    names = [one["configMap"]["name"] for one in pod["spec"]["volumes"] if "configMap" in one]
    creator.wait_until(lambda: cluster.attempt("get", "configmap", *names).returncode == 0)
    return pod


def assert_confined(pod, account, memory):
    [container] = pod["spec"]["containers"]
    assert (container["image"], pod["spec"]["serviceAccountName"]) == (IMAGE, account)
    assert container["resources"]["limits"]["memory"] == memory
    assert container["securityContext"]["readOnlyRootFilesystem"]


def test_the_job_runs_to_a_result_under_its_own_accounts(cluster, s3, tmp_path):
    [pod] = cluster.pods_of_job("tlsm-predict")
    assert_confined(pod, "tlsm-driver", "7Gi")
    with cluster.run(pod) as driver:
        worker = started_pod(cluster, driver, "spark-role=executor")
        assert_confined(worker, "tlsm-executor", "8Gi")
        with cluster.run(worker) as executor:
            driver.finish()
    assert not cluster.pods("spark-role=executor")
    assert "Finished task" in executor.log

    communities = communities_of(s3.download("scheduled", tmp_path / "run"))
    assert len({(int(user[1:]) % 3, one) for user, one in communities.items()}) == 3
    assert set(communities.values()) == {0, 1, 2}
    logs = driver.log + executor.log
    assert "forbidden" not in logs.lower()
    assert s3.secret not in logs + json.dumps(cluster.get("pods,configmaps"))


def test_deleting_the_daily_job_removes_its_driver_and_executors(cluster):
    cluster.kubectl("create", "job", "today", "--from=cronjob/tlsm-update")
    [pod] = cluster.pods_of_job("today")
    with cluster.run(pod) as driver:
        assert driver.args[-3].endswith("/jobs/update.py")
        assert driver.args[-2:] == ["--input=s3a://tlsm/new", "--output=s3a://tlsm/scheduled"]
        started_pod(cluster, driver, "spark-role=executor")
    # The driver was killed, so it is Kubernetes that has to remove the executor.
    cluster.kubectl("delete", "job", "today")
    cluster.controllers.wait_until(lambda: not cluster.pods("spark-role=executor"))
    assert not cluster.pods("job-name=today")


def test_an_evicted_driver_is_replaced_only_once_it_has_ended(cluster):
    cluster.kubectl("create", "job", "evicted", "--from=cronjob/tlsm-update")
    [pod] = cluster.pods_of_job("evicted")
    cluster.bind(pod)
    cluster.kubectl("delete", "pod", pod["metadata"]["name"], "--wait=false")
    status = cluster.controllers.wait_until(
        lambda: (one := cluster.get("job", "evicted")["status"]).get("terminating") and one
    )
    # By default, the controller would count the pod as failed now, and schedule another.
    assert not (status.get("failed") or status.get("uncountedTerminatedPods"))
    assert len(cluster.pods_of_job("evicted")) == 1
    cluster.set_phase(pod, "Failed")
    cluster.controllers.wait_until(lambda: cluster.get("job", "evicted")["status"].get("active"))


@pytest.mark.parametrize(
    ("account", "request_"),
    [
        ("driver", "create pods --namespace=default"),
        ("driver", "get secrets"),
        ("driver", "create pods --subresource=exec"),
        ("executor", "list pods"),
    ],
)
def test_an_account_may_do_no_more_than_its_work(cluster, account, request_):
    user = f"--as=system:serviceaccount:tlsm:tlsm-{account}"
    assert cluster.attempt("auth", "can-i", *request_.split(), user).stdout.strip() == "no"


@pytest.mark.parametrize("role", ["driver", "executor"])
def test_the_operators_pods_would_be_admitted(cluster, role):
    application = yaml.safe_load((ROOT / "k8s/spark-application.yaml").read_text())["spec"]
    spec = application[role]["template"]["spec"]
    spec["serviceAccountName"] = application[role]["serviceAccount"]
    spec["containers"][0]["image"] = application["image"]
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": role}, "spec": spec})
    assert "created" in cluster.kubectl("create", "--dry-run=server", "-f", "-", given=pod)
