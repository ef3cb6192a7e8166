//! Seeded random scenarios. They stay clear of what a real JVM leaves to chance: a thread-local or
//! `ClassValue` entry whose key can go while its value holds another loader.

use fastrand::Rng;
use itertools::Itertools;

const SHARED: [&str; 9] = [
    "interface api.Plugin",
    "api.Data",
    "api.Service",
    "lib.Base",
    "lib.Impl extends lib.Base implements api.Plugin",
    "lib.Driver",
    "lib.Statics",
    "jakarta.servlet.Session",
    "org.apache.juli.Log",
];
const CONCRETE: [&str; 5] =
    ["api.Data", "api.Service", "lib.Base", "lib.Impl", "jakarta.servlet.Session"];
const ONLY_LOADED: [&str; 5] = [
    "javax.xml.Extra",
    "javax.xml.XMLConstants",
    "javax.sql.Extra",
    "java.shop.Cart",
    "java.util.Extra",
];
const OWN: [&str; 7] = ["Thing", "Task", "Driver", "Handler", "Provider", "Tick", "Rule"];

struct Generator {
    rng: Rng,
    release: u32,
    app: String,
    loaders: Vec<String>,
}

fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().map(|item| format!("\n    \"{}\"", item.as_ref())).join(","))
}

pub fn scenario(seed: u64, release: u32) -> String {
    Generator {
        rng: Rng::with_seed(seed),
        release,
        app: String::new(),
        loaders: vec!["app".into()],
    }
    .scenario()
}

impl Generator {
    fn pick<T: AsRef<str>>(&mut self, items: &[T]) -> String {
        items[self.rng.usize(..items.len())].as_ref().into()
    }

    fn some(&mut self, items: &[&str], percent: u32) -> Vec<String> {
        items.iter().filter(|_| self.rng.u32(..100) < percent).map(ToString::to_string).collect()
    }

    fn classes(&mut self, percent: u32) -> Vec<String> {
        [self.some(&SHARED, percent), self.some(&ONLY_LOADED, percent / 2)].concat()
    }

    fn scenario(&mut self) -> String {
        let mut text = format!(
            "schema = 1\ncycles = {}\n[jvm]\nversion = {}\n",
            self.rng.u32(1..4),
            self.release
        );
        text += &format!(
            "classes = {}\nboot_append = [\"append.jar\"]\n",
            list(self.classes(70).into_iter().chain(["host.Registry".into()]))
        );
        text += match self.release {
            8 => "boot_prepend = [\"patch.jar\"]\nextensions = [\"extension.jar\"]\n",
            _ => "patch_module = { \"java.xml\" = [\"patch.jar\"] }\n",
        };
        text += &format!("[jars]\n\"all.jar\" = {}\n", list(SHARED.into_iter().chain(ONLY_LOADED)));
        text += &format!(
            "\"append.jar\" = {}\n\"extension.jar\" = {}\n",
            list(self.classes(12)),
            list(self.classes(15))
        );
        text += &format!("\"patch.jar\" = {}\n", list(self.some(&ONLY_LOADED[..2], 40)));
        let kind = self.pick(&["plain", "tomcat", "jetty"]);
        text += &format!(
            "[container]\nkind = \"{kind}\"\nthreads = {}\nrequests = {}\n",
            self.rng.u32(1..3),
            self.rng.u32(1..4)
        );
        text += &format!("renew_threads = {}\n", self.rng.u32(..5) == 0);
        if self.rng.bool() {
            let (parent, delegation) = (
                self.pick(&["app", "app", "app", "platform"]),
                self.pick(&["parent-first", "webapp"]),
            );
            text += &format!(
                "[[loader]]\nname = \"common\"\nparent = \"{parent}\"\ndelegation = \"{delegation}\"\nclasses = {}\n",
                list(self.classes(50))
            );
            self.loaders.push("common".into());
        }
        for name in &["shop", "bank", "mail"][..self.rng.usize(1..4)] {
            text += &self.app(name);
        }
        text
    }

    fn app(&mut self, name: &str) -> String {
        self.app = name.into();
        let parent = self.pick(&self.loaders.clone());
        self.loaders.push(name.into());
        let delegation = self.pick(&["parent-first", "webapp", "webapp", "webapp-javax", "osgi"]);
        let classes =
            self.classes(50).into_iter().chain(OWN.map(|class| format!("{name}.{class}")));
        let mut text = format!(
            "[[app]]\nname = \"{name}\"\nparent = \"{parent}\"\ndelegation = \"{delegation}\"\nclasses = {}\n",
            list(classes)
        );
        text += &format!(
            "redeploy = {}\nexports = {}\n",
            self.rng.u32(..5) > 0,
            list(self.some(&["api", "lib"], 50))
        );
        if delegation == "osgi" {
            text += &format!("imports = {}\n", list(self.some(&["api", "lib", "host"], 70)));
        }
        let mut phases = [const { Vec::new() }; 3];
        for _ in 0..self.rng.u32(2..9) {
            let (phase, action) = (self.rng.usize(..3), self.observation());
            phases[phase].push(action);
        }
        for _ in 0..self.rng.u32(..4) {
            let (action, undo) = self.hold();
            let phase = self.rng.usize(..2);
            let only =
                self.pick(&["", "", "", " only in generation 1", " only in generations 2-3"]);
            if !undo.is_empty() && self.rng.u32(..100) < 60 {
                phases[phase].push(action.clone() + &only);
                phases[if undo.contains("thread-local") { phase } else { 2 }]
                    .push(undo + &self.pick(&["", "", "", " only in generation 2"]));
            } else {
                phases[phase].push(action + &only);
            }
        }
        text + &["deploy", "request", "undeploy"]
            .iter()
            .zip(phases)
            .map(|(key, actions)| format!("{key} = {}\n", list(actions)))
            .join("")
    }

    fn ty(&mut self) -> String {
        let hidden = if self.release < 15 {
            String::new()
        } else {
            self.pick(&["", "hidden ", "hidden strong ", "hidden nestmate "])
        };
        format!("{hidden}{}.Rule", self.app)
    }

    fn own_value(&mut self) -> String {
        let reference = self.pick(&["", "", "", "", "soft ", "weak "]);
        let (app, ty) = (self.app.clone(), self.ty());
        reference
            + &self.pick(&[
                format!("new {app}.Thing"),
                format!("class {app}.Thing"),
                format!("new {ty}"),
                "loader".into(),
                "lambda".into(),
                "text".into(),
            ])
    }

    fn value(&mut self) -> String {
        let (own, class, field) = (self.own_value(), self.pick(&CONCRETE), self.field("held"));
        self.pick(&[own, format!("new {class}"), format!("field {field}")])
    }

    fn field(&mut self, name: &str) -> String {
        let own = format!("{}.App", self.app);
        format!("{}.{name}", self.pick(&["host.Registry", "host.Registry", "lib.Statics", &own]))
    }

    fn observation(&mut self) -> String {
        let (class, other, value, ty) =
            (self.pick(&CONCRETE), self.pick(&CONCRETE), self.value(), self.ty());
        let any = self.pick(
            &[&CONCRETE[..], &ONLY_LOADED, &["org.apache.juli.Log", "java.sql.Date", "no.Such"]]
                .concat(),
        );
        let (target, loader) = (
            self.pick(&["api.Plugin", "api.Plugin", "lib.Base", "api.Data"]),
            self.pick(&self.loaders.clone()),
        );
        let probe = self.pick(&[
            "look up TYPE",
            "extend TYPE",
            "mention TYPE in a signature",
            "set final field of TYPE",
            "trace stack of TYPE",
        ]);
        self.pick(&[
            format!("load {any}"),
            format!("load {any}"),
            format!("load {other} in {loader}"),
            format!("define {target} again"),
            format!("cast {value} to {target}"),
            format!("cast field host.Registry.held to {target}"),
            format!("test {value} instanceof {target}"),
            format!("pass {class} to {other}"),
            format!("pass {class} to host.Registry"),
            format!("describe {value}"),
            format!("set host.Registry.held to new {class}"),
            probe.replace("TYPE", &ty),
        ])
    }

    /// An action that may leave something behind, and the one that takes it back.
    fn hold(&mut self) -> (String, String) {
        let (app, value, own) = (self.app.clone(), self.value(), self.own_value());
        let [held, list, cache, local, locals] =
            ["held", "LIST", "CACHE", "LOCAL", "LOCALS"].map(|name| self.field(name));
        let driver = self.pick(&["lib.Driver".into(), format!("{app}.Driver")]);
        let inherits = self.pick(&["", " inheriting context-loader", " inheriting access-context"]);
        let mut pairs = vec![
            (format!("set {held} to {value}"), format!("set {held} to null")),
            (format!("add {value} to {list}"), format!("remove from {list}")),
            (format!("cache {own} in {cache}"), format!("remove from {cache}")),
            (format!("set thread-local {local} to {own}"), format!("remove thread-local {local}")),
            (
                format!("add {own} to thread-local {locals}"),
                format!("remove thread-local {locals}"),
            ),
            (format!("register driver {driver}"), "deregister drivers".into()),
            (format!("register hook {app}.Task"), "deregister hooks".into()),
            (format!("register handler {app}.Handler"), "deregister handlers".into()),
            (format!("register mbean {app}.Task"), "deregister mbeans".into()),
            (format!("register provider {app}.Provider"), "deregister providers".into()),
            (format!("schedule {app}.Task"), "cancel tasks".into()),
            (format!("start timer ticker with {app}.Tick"), "cancel tasks".into()),
            (format!("start thread poller running {app}.Task"), "stop threads".into()),
            (format!("spawn thread 'host thread'{inherits}"), "stop threads".into()),
            (format!("park thread waiter holding {value}"), "stop threads".into()),
            (format!("give thread guard the exception handler {app}.Task"), "stop threads".into()),
            (format!("attach {own} to java.lang.String"), "detach values".into()),
            (format!("keep {value} in a host loader"), String::new()),
            (format!("resolve {app}.Thing from a host loader"), String::new()),
            ("keep context-loader".into(), String::new()),
        ];
        pairs.extend((self.release >= 22).then(|| (format!("hold {own} natively"), String::new())));
        pairs.swap_remove(self.rng.usize(..pairs.len()))
    }
}
