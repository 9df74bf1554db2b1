"""Renders the chart and reads the result. Nothing here contacts a cluster or an address."""

from __future__ import annotations

import functools
import ipaddress
import re
import subprocess
import unittest
from pathlib import Path

import kubernetes_validate
import yaml

HERE = Path(__file__).resolve().parent
CHART = HERE.parent / "brocket"
ROOT = HERE.parents[2]
OLDEST, NEWEST = "1.33.0", "1.37.0"

LEAST = ("--values", str(HERE / "least.yaml"))
MOST = (*LEAST, "--values", str(HERE / "most.yaml"))
BARE = (*LEAST, "--set", "networkPolicy.enabled=false,nginx.serviceType=LoadBalancer,ingress.enabled=true")
VALUE_SETS = (LEAST, MOST, BARE)

PORTS = {"nginx": 2026, "gateway": 8001, "agent-runtime": 2024, "sandbox-manager": 8002}
SERVICES = ("gateway", "agent-runtime", "sandbox-manager")
# Their schemas come with their operators, and not with Kubernetes.
CUSTOM_KINDS = {"ScaledObject", "PodMonitor"}


def helm(*arguments):
    return subprocess.run(["helm", *arguments], capture_output=True, text=True, check=False)


def template(*values, release="demo", version=OLDEST):
    return helm("template", release, str(CHART), "--namespace", "agents", "--kube-version", version, *values)


@functools.cache
def render(values):
    result = template(*values)
    assert result.returncode == 0, result.stderr
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def find(values, kind, component):
    (found,) = (it for it in render(values) if (it["kind"], it["metadata"]["name"]) == (kind, f"demo-{component}"))
    return found


def workload(values, component):
    return find(values, "StatefulSet" if component == "sandbox-manager" else "Deployment", component)["spec"]


def container(values, component):
    (only,) = workload(values, component)["template"]["spec"]["containers"]
    return only


def env(values, component):
    return {it["name"]: it.get("value", it.get("valueFrom")) for it in container(values, component)["env"]}


def labels(values, component):
    return workload(values, component)["template"]["metadata"]["labels"]


def selects(selector, pod_labels):
    return selector.get("matchLabels", {}).items() <= pod_labels.items()


def covers(peer, party):
    """A party is an address, or a pod's namespace and labels."""
    if isinstance(party, str):
        block = peer.get("ipBlock")

        def holds(cidr):
            return ipaddress.ip_address(party) in ipaddress.ip_network(cidr)

        return bool(block) and holds(block["cidr"]) and not any(map(holds, block.get("except", [])))
    namespace, pod_labels = party
    if "ipBlock" in peer or not selects(peer.get("podSelector", {}), pod_labels):
        return False
    if "namespaceSelector" in peer:
        return selects(peer["namespaceSelector"], {"kubernetes.io/metadata.name": namespace})
    return namespace == "agents"


def lets(values, direction, party, other, port):
    """Whether the policies on one end allow a connection, by the rules of NetworkPolicy."""
    specs = [it["spec"] for it in render(values) if it["kind"] == "NetworkPolicy"]
    own = [it for it in specs if direction in it["policyTypes"] and covers({"podSelector": it["podSelector"]}, party)]
    side = "to" if direction == "Egress" else "from"
    return not own or any(
        (not rule.get(side) or any(covers(peer, other) for peer in rule[side]))
        and (not rule.get("ports") or any(it["port"] == port for it in rule["ports"]))
        for spec in own
        for rule in spec.get(direction.lower(), [])
    )


def connections(values):
    """Every pair with one of the chart's pods at an end that the policies let through."""
    parties = {name: (("agents", labels(values, name)), port) for name, port in PORTS.items()}
    parties |= {
        "dns": (("kube-system", {"k8s-app": "kube-dns"}), 53),
        "qdrant": (("data", {"app": "qdrant"}), 6334),
        "s3": (("data", {"app": "s3"}), 8333),
        "ingress": (("edge", {"app": "ingress"}), 443),
        "prometheus": (("monitoring", {"app": "prometheus"}), 9090),
        "neighbour": (("agents", {"app": "other"}), 8002),
        "namesake": (("elsewhere", labels(values, "gateway")), 8001),
        "postgres": ("203.0.113.7", 5432),
        "internet": ("192.0.2.1", 443),
        "own range": ("198.51.100.1", 443),
        "private model": ("10.0.0.9", 11434),
        "link-local": ("169.254.0.1", 80),
    }
    allowed = {}
    for caller, (source, _) in parties.items():
        for callee, (target, port) in parties.items():
            passes = lets(values, "Egress", source, target, port) and lets(values, "Ingress", target, source, port)
            if passes and (caller in PORTS or callee in PORTS):
                allowed.setdefault(caller, set()).add(callee)
    return allowed


class Objects(unittest.TestCase):
    def test_helm_lints_every_set_of_values(self):
        for values in VALUE_SETS:
            result = helm("lint", "--strict", "--kube-version", OLDEST, str(CHART), *values)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_every_object_fits_the_schemas_of_kubernetes(self):
        for values, version in ((LEAST, OLDEST), (BARE, OLDEST), (MOST, OLDEST), (MOST, NEWEST)):
            for each in render(values):
                if each["kind"] not in CUSTOM_KINDS:
                    kubernetes_validate.validate(each, version, strict=True)

    def test_the_schemas_notice_a_misspelt_field(self):
        with self.assertRaises(kubernetes_validate.ValidationError):
            kubernetes_validate.validate({**find(LEAST, "Service", "nginx"), "spec": {"portz": []}}, OLDEST, True)

    def test_services_and_disruption_budgets_select_their_own_pods_only(self):
        for name, port in PORTS.items():
            service = find(MOST, "Service", name)["spec"]
            for selector in (
                {"matchLabels": service["selector"]},
                find(MOST, "PodDisruptionBudget", name)["spec"]["selector"],
                workload(MOST, name)["selector"],
            ):
                self.assertEqual([it for it in PORTS if selects(selector, labels(MOST, it))], [name])
            self.assertEqual(service["ports"], [{"name": "http", "port": port, "targetPort": "http"}])
            self.assertEqual(container(MOST, name)["ports"], [{"name": "http", "containerPort": port}])

    def test_the_settings_arrive_as_written_and_a_change_replaces_the_pods(self):
        given = yaml.safe_load((HERE / "most.yaml").read_text(encoding="utf-8"))
        expected = {"config.yaml": given["config"], "extensions_config.json": given["extensionsConfig"]}
        self.assertEqual(find(MOST, "ConfigMap", "settings")["data"], expected)
        for name in SERVICES:
            sums = {
                workload(it, name)["template"]["metadata"]["annotations"]["checksum/config"] for it in (LEAST, MOST)
            }
            self.assertEqual(len(sums), 2)


class Pods(unittest.TestCase):
    def test_every_container_has_three_probes_and_requests(self):
        for values in VALUE_SETS:
            self.assertEqual(sum(it["kind"] in ("Deployment", "StatefulSet") for it in render(values)), len(PORTS))
            for name in PORTS:
                found = container(values, name)
                probes = [found[f"{kind}Probe"] for kind in ("startup", "liveness", "readiness")]
                self.assertEqual(set(found["resources"]["requests"]), {"cpu", "memory"})
                if name in SERVICES:
                    self.assertEqual([it["httpGet"]["path"] for it in probes], ["/health", "/health", "/ready"])

    def test_no_pod_is_root_or_has_a_capability_and_only_the_manager_has_exceptions(self):
        confined = {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        unconfined = {"type": "Unconfined"}
        exceptions = {"procMount": "Unmasked", "seccompProfile": unconfined, "appArmorProfile": unconfined}
        for name in PORTS:
            pod, is_manager = workload(LEAST, name)["template"]["spec"], name == "sandbox-manager"
            self.assertEqual(container(LEAST, name)["securityContext"], confined | (exceptions if is_manager else {}))
            self.assertTrue(pod["securityContext"]["runAsNonRoot"])
            self.assertFalse(pod["automountServiceAccountToken"])
            on_host = {key: value for key, value in pod.items() if key.startswith("host")}
            self.assertEqual(on_host, {"hostUsers": False} if is_manager else {})

    def test_every_mount_has_a_volume_and_none_is_the_nodes(self):
        for name in PORTS:
            spec = workload(MOST, name)
            volumes = spec["template"]["spec"]["volumes"]
            names = [it["name"] for it in volumes + [it["metadata"] for it in spec.get("volumeClaimTemplates", [])]]
            self.assertCountEqual(names, [it["name"] for it in container(MOST, name)["volumeMounts"]])
            self.assertFalse([it for it in volumes if "hostPath" in it])

    def test_a_pod_gets_only_its_own_secrets(self):
        secrets = {name: {key for key, it in env(MOST, name).items() if isinstance(it, dict)} for name in PORTS}
        expected = {
            "nginx": set(),
            "gateway": {"BROCKET_SECRET", "BROCKET_DATABASE_URL", "BROCKET_ADMIN_TOKEN", "BROCKET_QDRANT_API_KEY"},
            "agent-runtime": {"BROCKET_SECRET", "BROCKET_DATABASE_URL"},
            "sandbox-manager": {"BROCKET_SECRET", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"},
        }
        self.assertEqual(secrets, expected)
        self.assertEqual([name for name in PORTS if "envFrom" in container(MOST, name)], ["gateway"])

    def test_the_gateway_and_the_runtimes_have_the_same_list_of_every_manager(self):
        for values, count, domain in ((LEAST, 1, "cluster.local"), (MOST, 3, "example.internal")):
            managers = workload(values, "sandbox-manager")
            self.assertEqual((managers["replicas"], managers["serviceName"]), (count, "demo-sandbox-manager"))
            self.assertEqual(find(values, "Service", "sandbox-manager")["spec"]["clusterIP"], "None")
            urls = [
                f"http://demo-sandbox-manager-{n}.demo-sandbox-manager.agents.svc.{domain}:8002" for n in range(count)
            ]
            for name in ("gateway", "agent-runtime"):
                self.assertEqual(env(values, name)["BROCKET_SANDBOX_MANAGER_URL"], ",".join(urls))

    def test_managers_are_told_of_the_storage_only_if_there_is_one(self):
        expected = {
            "BROCKET_STORAGE_URL": "s3://files/brocket",
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": "http://s3.data.svc:8333",
        }
        self.assertLessEqual(expected.items(), env(MOST, "sandbox-manager").items())
        self.assertEqual(set(env(LEAST, "sandbox-manager")), {"BROCKET_SANDBOX", "BROCKET_DATA_DIR", "BROCKET_SECRET"})

    def test_nginx_gets_full_names(self):
        expected = {
            "BROCKET_GATEWAY_URL": "http://demo-gateway.agents.svc.cluster.local:8001",
            "BROCKET_RUNTIME_URL": "http://demo-agent-runtime.agents.svc.cluster.local:2024",
        }
        self.assertEqual(env(LEAST, "nginx"), expected)


class Network(unittest.TestCase):
    maxDiff = None

    def test_only_the_paths_of_the_architecture_are_open(self):
        expected = {
            "ingress": {"nginx"},
            "prometheus": set(SERVICES),
            "nginx": {"dns", "gateway", "agent-runtime"},
            "gateway": {"dns", "agent-runtime", "sandbox-manager", "postgres", "qdrant", "internet"},
            "agent-runtime": {"dns", "gateway", "sandbox-manager", "postgres", "private model", "internet"},
            "sandbox-manager": {"dns", "s3", "internet"},
        }
        self.assertEqual(connections(MOST), expected)

    def test_by_default_anyone_reaches_nginx_and_nothing_else(self):
        allowed = connections(LEAST)
        self.assertEqual({frozenset(it) for name, it in allowed.items() if name not in PORTS}, {frozenset({"nginx"})})
        self.assertEqual(allowed["sandbox-manager"], {"dns", "internet", "own range"})

    def test_another_pod_of_the_release_reaches_nothing(self):
        stray = ("agents", labels(LEAST, "gateway") | {"app.kubernetes.io/component": "stray"})
        self.assertFalse(lets(LEAST, "Egress", stray, "192.0.2.1", 443))

    def test_only_nginx_is_published_and_nothing_is_buffered(self):
        published = [name for name in PORTS if find(BARE, "Service", name)["spec"].get("type")]
        self.assertEqual(published, ["nginx"])
        ingress = find(MOST, "Ingress", "nginx")
        (rule,) = ingress["spec"]["rules"]
        self.assertEqual(rule["host"], "brocket.example.com")
        self.assertEqual([it["backend"]["service"]["name"] for it in rule["http"]["paths"]], ["demo-nginx"])
        for name in ("proxy-buffering", "proxy-request-buffering"):
            self.assertEqual(ingress["metadata"]["annotations"][f"nginx.ingress.kubernetes.io/{name}"], "off")


class Scaling(unittest.TestCase):
    def test_the_runtimes_scale_on_waiting_and_running_runs(self):
        scaled = find(MOST, "ScaledObject", "agent-runtime")["spec"]
        pods = '{namespace="agents",pod=~"demo-agent-runtime-[a-z0-9]+(-[a-z0-9]+)?"}'
        trigger = {
            "type": "prometheus",
            "metricType": "AverageValue",
            "metadata": {
                "serverAddress": "http://prometheus.monitoring.svc:9090",
                "query": f"max(brocket_run_queue_depth{pods}) + sum(brocket_runs_active{pods})",
                "threshold": "500",
                "ignoreNullValues": "false",
                "authModes": "bearer",
            },
            "authenticationRef": {"name": "prometheus"},
        }
        self.assertEqual((scaled["scaleTargetRef"], scaled["triggers"]), ({"name": "demo-agent-runtime"}, [trigger]))

    def test_an_upgrade_leaves_the_number_of_scaled_runtimes_alone(self):
        self.assertNotIn("replicas", workload(MOST, "agent-runtime"))
        self.assertEqual(workload(LEAST, "agent-runtime")["replicas"], 2)


class Refusals(unittest.TestCase):
    def assert_refused(self, result, cause):
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(cause, result.stderr)

    def test_a_bad_value_is_refused_with_its_name(self):
        for values, change, cause in (
            (LEAST, "publicUrl=", "Set publicUrl"),
            (LEAST, "publicUrl=https://example.com/brocket", "publicUrl"),
            (LEAST, "existingSecret=", "Set existingSecret"),
            (LEAST, "images.manager=", "Set images.manager"),
            (LEAST, "manager.replicas=2", "needs storage.url"),
            (LEAST, "manager.replicas=0", "replicas"),
            (LEAST, "manager.replica=2", "replica"),
            (LEAST, "manager.seccompProfile.type=RuntimeDefault", "seccompProfile"),
            (LEAST, "storage.url=https://files", "storage"),
            (LEAST, "networkPolicy.postgres.to[0].ipBlock.cidr=0.0.0.0/0", "cidr"),
            (LEAST, "networkPolicy.scrapers[0].ipBlock.cidr=10.0.0.0/8", "scrapers"),
            (LEAST, "podMonitor.enabled=true", "Set networkPolicy.scrapers"),
            (MOST, "storage.region=", "Set storage.region"),
            (MOST, "autoscaling.prometheusUrl=", "Set autoscaling.prometheusUrl"),
            (MOST, "autoscaling.minReplicas=7", "above autoscaling.maxReplicas"),
        ):
            with self.subTest(change):
                self.assert_refused(template(*values, "--set", change), cause)

    def test_policies_that_would_cut_postgres_off_are_refused(self):
        result = template(*LEAST, "--set-json", "networkPolicy.postgres.to=[]")
        self.assert_refused(result, "Set networkPolicy.postgres.to")

    def test_an_old_cluster_and_a_long_name_are_refused(self):
        self.assert_refused(template(*LEAST, version="1.32.0"), "kubeVersion")
        self.assert_refused(template(*LEAST, release="a" * 37), "up to 36")


class Source(unittest.TestCase):
    @staticmethod
    def named(pattern):
        files = [path for path in CHART.parent.rglob("*") if path.is_file() and path.suffix not in (".py", ".pyc")]
        files.append(ROOT / "docs/kubernetes.md")
        return {name for path in files for name in re.findall(pattern, path.read_text(encoding="utf-8"))}

    def test_every_variable_is_one_that_its_program_reads(self):
        sources = [*ROOT.glob("services/*/src/**/*.rs"), *ROOT.glob("crates/*/src/**/*.rs")]
        text = "".join(path.read_text(encoding="utf-8") for path in sources if "testkit" not in path.parts)
        of_services = set(re.findall(r'"(BROCKET_[A-Z_]+)"', text))
        of_nginx = set(re.findall(r"\$\{(BROCKET_[A-Z_]+)", (ROOT / "nginx/start").read_text(encoding="utf-8")))
        self.assertEqual(self.named(r"BROCKET_[A-Z_]+") - of_services - of_nginx, set())
        for name in PORTS:
            given = {key for key in env(MOST, name) if key.startswith("BROCKET_")}
            self.assertEqual(given - (of_nginx if name == "nginx" else of_services), set())

    def test_every_metric_is_in_the_catalog(self):
        catalog = (ROOT / "services/brocket/src/telemetry/catalog.rs").read_text(encoding="utf-8")
        named = self.named(r"\bbrocket_[a-z_]+")
        self.assertIn("brocket_run_queue_depth", named)
        self.assertEqual(named - set(re.findall(r'"(brocket_\w+)"', catalog)), set())

    def test_the_chart_has_the_workspaces_version(self):
        version = yaml.safe_load((CHART / "Chart.yaml").read_text(encoding="utf-8"))["appVersion"]
        self.assertIn(f'\nversion = "{version}"\n', (ROOT / "Cargo.toml").read_text(encoding="utf-8"))
