//! Hidden classes: defined through a lookup on the app's main class, and never known by name.

use super::loading::{Asker, ClassState, Flavour};
use super::messages::{internal, thrown};
use super::{Caller, Failure, Machine, Outcome};
use crate::heap::builder::Id;
use crate::runtime::files::{ClassInfo, package_of};
use crate::runtime::scenario::action::{Probe, Type};
use std::sync::Arc;

const LAST_WITH_NUMBERED_LAMBDAS: u32 = 20;
const FIRST_WITH_HIDDEN_LAMBDAS: u32 = 15;

impl Machine<'_> {
    pub(super) fn main_class(&self, caller: Caller) -> Id {
        self.state(caller.loader).known[&caller.app.main]
    }

    pub(super) fn class_of_type(&mut self, caller: Caller, ty: &Type) -> Result<Id, Failure> {
        let Some(hidden) = ty.hidden else {
            return self.load(caller.loader, &ty.class, Asker::Code);
        };
        if package_of(&ty.class) != package_of(&caller.app.main) {
            return Err(thrown(
                "IllegalArgumentException",
                format!("{} not in same package as lookup class", ty.class),
            ));
        }
        let info = self.scenario.classes.0[&ty.class].info.clone();
        let supertypes = self.load_supertypes(caller.loader, &info, 0)?;
        let flavour =
            Flavour::Hidden { nest_host: hidden.nestmate.then(|| self.main_class(caller)) };
        Ok(self.define_beside_main(caller, info, supertypes, flavour, hidden.strong))
    }

    /// A lambda that captures nothing has one class and one instance for each place in the code.
    pub(super) fn lambda(&mut self, caller: Caller) -> Id {
        if let Some(&lambda) = self.deployments[caller.unit].lambdas.get(&caller.site) {
            return lambda;
        }
        let main = self.main_class(caller);
        let info = Arc::new(ClassInfo::plain(&format!("{}$$Lambda", caller.app.main)));
        let class = self.define_beside_main(
            caller,
            info,
            Box::default(),
            Flavour::Lambda { nest_host: main },
            true,
        );
        let lambda = self.heap.instance(class, &[]);
        let call_sites = self.heap.get_or_set(main, "<resolved_references>", |heap| heap.list(&[]));
        self.heap.push(call_sites, lambda);
        self.deployments[caller.unit].lambdas.insert(caller.site, lambda);
        lambda
    }

    fn define_beside_main(
        &mut self,
        caller: Caller,
        info: Arc<ClassInfo>,
        supertypes: Box<[Id]>,
        flavour: Flavour,
        is_strong: bool,
    ) -> Id {
        let serial = self.heap.next_id().0;
        let address = 0x8_0000_0000 + 0x400 * u64::from(serial);
        let name = match flavour {
            Flavour::Ordinary => format!("{}{serial}", info.name),
            _ if self.scenario.release < FIRST_WITH_HIDDEN_LAMBDAS => {
                format!("{}${serial}", info.name)
            }
            Flavour::Lambda { .. } if self.scenario.release <= LAST_WITH_NUMBERED_LAMBDAS => {
                format!("{}${serial}+{address:#018x}", info.name)
            }
            _ => format!("{}+{address:#018x}", info.name),
        };
        let library = self.classes[&self.main_class(caller)].library.clone();
        let class = self.define(
            &name.into(),
            ClassState { info, loader: caller.loader, library, supertypes, flavour },
        );
        if let Some(loader) = self.loader_object(caller.loader).filter(|_| is_strong) {
            self.heap.hold_unseen(loader, class);
        }
        class
    }

    pub(super) fn probe(
        &mut self,
        caller: Caller,
        probe: Probe,
        ty: &Type,
    ) -> Result<Outcome, Failure> {
        let class = self.class_of_type(caller, ty)?;
        let name = self.name_of(class);
        match (probe, ty.hidden.is_some()) {
            (Probe::LookUp, false) => Ok("found".into()),
            (Probe::LookUp, true) => Err(thrown("ClassNotFoundException", name)),
            (Probe::Extend | Probe::Mention, false) => {
                let supertypes =
                    if probe == Probe::Extend { [class].into() } else { Box::default() };
                let info = Arc::new(ClassInfo::plain(&format!("{}$Made", caller.app.main)));
                self.define_beside_main(caller, info, supertypes, Flavour::Ordinary, false);
                Ok("ok".into())
            }
            // A class file can name a class only by a name that its loader would find.
            (Probe::Extend | Probe::Mention, true) => {
                Err(thrown("NoClassDefFoundError", internal(&name)))
            }
            (Probe::SetFinal, false) => Ok("ok".into()),
            (Probe::SetFinal, true) => Err(thrown(
                "IllegalAccessException",
                format!("Can not set final int field {name}.limit to (int)2"),
            )),
            (Probe::TraceStack, is_hidden) => {
                Ok(if is_hidden { "its frame is hidden" } else { "its frame is shown" }.into())
            }
        }
    }
}
