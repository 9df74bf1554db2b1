//! What a sandbox's container is: its limits, its mounts and its one process.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use bollard::models::{
    ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, ImageConfig, Mount, MountType,
};
use brocket_protocol::sandbox::WORKSPACE;

use super::LABEL;
use super::engine::Engine;
use super::slot::{DOOR, Slot, custom_skills};
use crate::sandbox::{SOCKET, environment, guest_config, kit, mounts, programs};
use crate::{Settings, skills};

const DOOR_MOUNT: &str = "/run/brocket";

pub(super) struct Spec<'a> {
    pub settings: &'a Settings,
    pub engine: &'a Engine,
    pub image: ImageConfig,
    pub user: (u32, u32),
    pub slot: &'a Slot,
    /// In the manager's folder.
    pub kit: &'a Path,
    pub binds: Vec<mounts::Bind>,
}

impl Spec<'_> {
    pub fn body(&self) -> io::Result<ContainerCreateBody> {
        let config = guest_config(self.settings, &self.slot.instance, Some(format!("{DOOR_MOUNT}/{SOCKET}")))?;
        let path = self.image.env.iter().flatten().find_map(|variable| variable.strip_prefix("PATH="));
        let variables = environment::variables(path.unwrap_or(programs::SYSTEM_PATH));
        Ok(ContainerCreateBody {
            image: Some(self.settings.image().to_owned()),
            entrypoint: Some(vec![format!("{}/{}", kit::MOUNT, kit::GUEST)]),
            cmd: Some(vec!["serve".to_owned(), config]),
            env: Some(variables.into_iter().map(|(name, value)| format!("{name}={value}")).collect()),
            user: Some(format!("{}:{}", self.user.0, self.user.1)),
            working_dir: Some(WORKSPACE.to_owned()),
            hostname: Some("sandbox".to_owned()),
            labels: Some(HashMap::from([(LABEL.to_owned(), self.engine.root.display().to_string())])),
            healthcheck: Some(HealthConfig { test: Some(vec!["NONE".to_owned()]), ..Default::default() }),
            // Process 1 ignores other signals, and an engine that is stopping would wait for it.
            stop_signal: Some("SIGKILL".to_owned()),
            host_config: Some(self.host()),
            ..Default::default()
        })
    }

    fn host(&self) -> HostConfig {
        let Self { settings, engine, .. } = self;
        let (memory, scratch) = ((settings.memory_mb << 20) as i64, (settings.tmp_mb << 20) as i64);
        // The engine refuses more than it has, and any share if its kernel cannot keep to one.
        let cpus = settings.cpus.min(engine.info.ncpu.unwrap_or(i64::MAX) as f64);
        HostConfig {
            memory: Some(memory),
            memory_swap: Some(memory),
            nano_cpus: (engine.info.cpu_cfs_quota != Some(false)).then_some((cpus * 1e9) as i64),
            pids_limit: Some(settings.max_processes as i64),
            tmpfs: Some(self.tmpfs(scratch)),
            shm_size: Some(scratch),
            readonly_rootfs: Some(true),
            cap_drop: Some(vec!["ALL".to_owned()]),
            security_opt: Some(vec!["no-new-privileges".to_owned()]),
            network_mode: Some("none".to_owned()),
            ipc_mode: Some("private".to_owned()),
            // Otherwise shared memory would outlast the process that was killed for it, and starve later commands.
            sysctls: Some(HashMap::from([("kernel.shm_rmid_forced".to_owned(), "1".to_owned())])),
            // With its users shifted, a container could not write the thread's files.
            userns_mode: engine.has("userns").then(|| "host".to_owned()),
            runtime: settings.runtime.clone(),
            mounts: Some(self.mounts()),
            init: Some(false),
            auto_remove: Some(true),
            log_config: Some(HostConfigLogConfig { typ: Some("none".to_owned()), config: None }),
            ..Default::default()
        }
    }

    fn tmpfs(&self, size: i64) -> HashMap<String, String> {
        // An image's volumes would be writable, and outside the quota.
        let volumes = self.image.volumes.iter().flatten().map(|path| path.trim_end_matches('/'));
        let targets = || mounts::ALL.iter().map(|it| it.target).chain([skills::PUBLIC_MOUNT, skills::CUSTOM_MOUNT]);
        let volumes = volumes.filter(|path| targets().all(|target| !target.starts_with(path)));
        let mut covered: HashMap<_, _> = volumes.map(|path| (path.to_owned(), "size=4k,mode=555".to_owned())).collect();
        covered.insert("/tmp".to_owned(), format!("rw,exec,nosuid,nodev,mode=1777,size={size}"));
        covered
    }

    fn mounts(&self) -> Vec<Mount> {
        let bind = |source: &Path, target: &str, writable: bool| Mount {
            typ: Some(MountType::BIND),
            source: Some(self.engine.root.join(source).display().to_string()),
            target: Some(target.to_owned()),
            read_only: Some(!writable),
            ..Default::default()
        };
        let mut all = vec![bind(self.kit, kit::MOUNT, false), bind(&self.slot.path().join(DOOR), DOOR_MOUNT, true)];
        all.extend(kit::ETC.map(|name| bind(&self.kit.join(name), &format!("/etc/{name}"), false)));
        all.push(bind(skills::PUBLIC_MIRROR.as_ref(), skills::PUBLIC_MOUNT, false));
        all.push(bind(&custom_skills(&self.slot.instance), skills::CUSTOM_MOUNT, false));
        all.extend(self.binds.iter().map(|it| bind(&it.source, &it.target, it.writable)));
        all
    }
}
