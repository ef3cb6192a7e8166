//! The ways in which a pin can hold a loader.

use serde::{Deserialize, Serialize};

/// The class of a pin, as reports and rules spell it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A static field, or an object that one holds.
    StaticField,
    /// A thread's value for a `ThreadLocal`.
    ThreadLocal,
    /// A driver registered with `DriverManager`.
    JdbcDriver,
    /// A thread that runs the app's code, or that the app started.
    RunningThread,
    /// A thread's context class loader.
    ContextLoader,
    /// The protection domains that a thread inherited from its creator.
    AccessContext,
    /// A registered shutdown hook.
    ShutdownHook,
    /// A handler, appender or other part of a logging system.
    Logging,
    /// A registered MBean or JMX listener.
    Mbean,
    /// A registered security provider.
    SecurityProvider,
    /// A task in a timer or scheduled executor.
    ScheduledTask,
    /// A `ClassValue`'s value for a longer-lived class.
    ClassValue,
    /// A local variable of a running method.
    StackLocal,
    /// A global reference held by native code or the JVM.
    JniGlobal,
    /// Another class loader, or one of its classes.
    OtherLoader,
    /// Anything else.
    Other,
}

/// How a pin holds, as far as its path shows without any rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mechanism {
    StaticField,
    StaticCollection,
    /// A field of an object that a static field leads to.
    SharedObject,
    /// A static field of the app's own live generation.
    NextGeneration,
    ThreadLocal,
    /// A field of an object that a thread-local leads to, and other things do too.
    ThreadLocalObject,
    /// A thread whose class or task is the app's.
    OwnThread,
    OwnExecutor,
    /// Someone else's thread that is inside a method of the app.
    RunningCode,
    /// Something that a thread's task keeps.
    ThreadTask,
    ThreadField,
    ContextLoader,
    AccessContext,
    StackLocal,
    /// A field of an object that only local variables lead to.
    StackObject,
    ClassValue,
    HiddenClass,
    JniGlobal,
    LiveLoader,
    StaleLoader,
    OtherRoot,
    Unexplained,
}

impl Mechanism {
    pub fn kind(self) -> Kind {
        use Mechanism::*;
        match self {
            StaticField | StaticCollection | SharedObject | NextGeneration | HiddenClass => {
                Kind::StaticField
            }
            ThreadLocal | ThreadLocalObject => Kind::ThreadLocal,
            OwnThread | OwnExecutor | RunningCode | ThreadTask => Kind::RunningThread,
            ContextLoader => Kind::ContextLoader,
            AccessContext => Kind::AccessContext,
            StackLocal | StackObject => Kind::StackLocal,
            ClassValue => Kind::ClassValue,
            JniGlobal => Kind::JniGlobal,
            LiveLoader | StaleLoader => Kind::OtherLoader,
            ThreadField | OtherRoot | Unexplained => Kind::Other,
        }
    }
}
