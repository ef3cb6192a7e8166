//! What HotSpot adds to some of the JDK's objects and no dump lists: fields of its own, and padding
//! around those marked `@Contended`. Releases are told by their fields, as updates change them too.

use super::Class;
use super::class::boot_class;
use crate::hprof::{BasicType, IdSize};

#[derive(Clone, Copy)]
pub struct Jvm {
    /// From JDK 15, a class's fields fill the holes that its superclasses left.
    pub fills_holes: bool,
    /// From JDK 8.
    pads: bool,
    /// From JDK 9.
    has_modules: bool,
    pointer: BasicType,
}

#[derive(Default)]
pub struct Padding {
    /// Around all of the class's fields.
    pub whole: bool,
    /// Around these.
    pub group: &'static [&'static str],
}

impl Padding {
    pub const BYTES: u64 = 128;
}

impl Jvm {
    pub fn of(classes: &[Class], ids: IdSize) -> Jvm {
        let has =
            |class, field| boot_class(classes, class).is_some_and(|class| class.has_field(field));
        Jvm {
            fills_holes: has("java.lang.Class", "classData"),
            pads: has("java.lang.Thread", "threadLocalRandomSeed"),
            has_modules: has("java.lang.Class", "module"),
            pointer: if ids == IdSize::Four { BasicType::Int } else { BasicType::Long },
        }
    }

    pub fn pointer_bytes(&self) -> u64 {
        self.pointer.size(0) as u64
    }

    pub fn injected(&self, class: &Class) -> Vec<BasicType> {
        use BasicType::{Boolean, Byte, Int, Long, Object, Short};
        let pointer = self.pointer;
        let Some(name) =
            class.name.strip_prefix("java.lang.").filter(|_| self.pads && class.loader.is_none())
        else {
            return Vec::new();
        };
        match name {
            "ClassLoader" | "Module" => vec![pointer],
            "Thread" if class.has_field("holder") => vec![pointer, Int, Boolean, Short],
            "VirtualThread" if class.has_field("onWaitingList") => vec![pointer],
            "InternalError" if self.fills_holes => vec![Boolean],
            "StackFrameInfo" => vec![Short],
            "String" if self.fills_holes => vec![Byte],
            "invoke.MemberName" if self.has_modules => vec![pointer],
            "invoke.MemberName" => vec![Object, pointer, pointer],
            "invoke.ResolvedMethodName" if class.has_field("vmholder") => vec![pointer],
            "invoke.ResolvedMethodName" => vec![Object, pointer],
            "invoke.MethodHandleNatives$CallSiteContext" if self.fills_holes => vec![pointer, Long],
            "invoke.MethodHandleNatives$CallSiteContext" => vec![pointer],
            "invoke.CallSite" if self.has_modules && !class.has_field("context") => {
                vec![pointer, Long]
            }
            _ => Vec::new(),
        }
    }

    pub fn padding(&self, class: &Class) -> Padding {
        let (whole, group) =
            (Padding { whole: true, group: &[] }, |group| Padding { whole: false, group });
        if !self.pads || class.loader.is_some() {
            return Padding::default();
        }
        match class.name.strip_prefix("java.util.concurrent.").unwrap_or(&class.name) {
            "java.lang.Thread" if !class.has_field("holder") => group(&[
                "threadLocalRandomSeed",
                "threadLocalRandomProbe",
                "threadLocalRandomSecondarySeed",
            ]),
            "atomic.Striped64$Cell" | "ConcurrentHashMap$CounterCell" | "Exchanger$Slot" => whole,
            "Exchanger$Node" if class.has_field("bound") => whole,
            "ForkJoinPool" if !self.has_modules => whole,
            "ForkJoinPool" => group(&["ctl", "parallelism"]),
            "ForkJoinPool$WorkQueue" if !self.fills_holes => whole,
            "ForkJoinPool$WorkQueue" if class.has_field("access") => {
                group(&["top", "access", "phase", "source", "nsteals"])
            }
            "ForkJoinPool$WorkQueue" if class.has_field("parking") => {
                group(&["top", "phase", "stackPred", "source", "nsteals", "parking"])
            }
            "ForkJoinPool$WorkQueue" => group(&["top", "source", "nsteals"]),
            "SubmissionPublisher$BufferedSubscription" => {
                Padding { whole: true, group: &["demand", "waiting"] }
            }
            _ => Padding::default(),
        }
    }
}
