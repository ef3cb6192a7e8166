//! Read-only views of what the JDK and the containers keep in a heap.

pub mod builder;
mod collections;
mod containers;
mod loaders;
mod locations;
mod properties;
mod roles;
mod threads;

pub use collections::MapEntry;
pub use containers::{Lifecycle, State};
pub use loaders::{Loader, Loaders};
pub use locations::{code_source, short_location};
pub use properties::system_properties;
pub use roles::{Role, Roles};
pub use threads::{
    THREAD, THREAD_LOCAL_ENTRY, Threads, executor_of, is_virtual, thread_name, thread_state,
};
