//! What loading needs to know of a class file (JVM specification, chapter 4).
//! The crates for this refuse some valid files of JDK 21 and later, such as those with a dynamic
//! constant as a bootstrap argument, and only the outline is needed here.

use crate::hprof::{Cursor, IdSize};
use std::sync::Arc;

const PUBLIC: u16 = 0x0001;
const INTERFACE: u16 = 0x0200;
const ONLY_TO_COMPILE: u16 = 0x0040;

/// Metaspace for a class with no members, and for each byte of a class file beyond that.
/// Measured on JDK 17; `docs/scenarios.md` has the method.
const METASPACE_PER_CLASS: u64 = 960;
const METASPACE_PER_BYTE: f64 = 0.87;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassInfo {
    pub name: Arc<str>,
    /// `None` for `java.lang.Object`.
    pub superclass: Option<Arc<str>>,
    pub interfaces: Vec<Arc<str>>,
    pub is_interface: bool,
    pub is_public: bool,
    /// An estimate, in bytes.
    pub metaspace: u64,
    /// The class file's length and CRC-32.
    pub checksum: Option<(usize, u32)>,
}

#[derive(Clone, Copy)]
enum Constant<'a> {
    Text(&'a [u8]),
    /// A class, module or package, by the position of its name.
    Named(u16),
    Other,
}

struct Parser<'a> {
    input: Cursor<'a>,
    pool: Vec<Constant<'a>>,
}

impl<'a> Parser<'a> {
    /// Reads up to the access flags.
    fn new(bytes: &'a [u8]) -> Option<Parser<'a>> {
        let mut input =
            Cursor { rest: bytes.strip_prefix(&[0xCA, 0xFE, 0xBA, 0xBE])?, ids: IdSize::Four };
        let (_version, len) = (input.u32().ok()?, input.u16().ok()?);
        let mut pool = vec![Constant::Other];
        while pool.len() < len.into() {
            let skip = |input: &mut Cursor, bytes| input.take(bytes).ok().map(|_| Constant::Other);
            let constant = match input.u8().ok()? {
                1 => Constant::Text(input.u16().and_then(|len| input.take(len.into())).ok()?),
                7 | 19 | 20 => Constant::Named(input.u16().ok()?),
                8 | 16 => skip(&mut input, 2)?,
                15 => skip(&mut input, 3)?,
                3 | 4 | 9..=12 | 17 | 18 => skip(&mut input, 4)?,
                // A long or a double takes two places.
                5 | 6 => *pool.push_mut(skip(&mut input, 8)?),
                _ => return None,
            };
            pool.push(constant);
        }
        Some(Parser { input, pool })
    }

    fn number(&mut self) -> Option<u16> {
        self.input.u16().ok()
    }

    fn text(&self, position: u16) -> Option<&'a [u8]> {
        let &Constant::Text(text) = self.pool.get(usize::from(position))? else { return None };
        Some(text)
    }

    /// With dots for slashes.
    fn name_at(&self, position: u16) -> Option<Arc<str>> {
        let &Constant::Named(name) = self.pool.get(usize::from(position))? else { return None };
        Some(simd_cesu8::mutf8::decode_lossy(self.text(name)?).replace('/', ".").into())
    }

    fn name(&mut self) -> Option<Arc<str>> {
        self.number().and_then(|position| self.name_at(position))
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    /// Each one's name and body.
    fn attributes(&mut self) -> Option<Vec<(&'a [u8], &'a [u8])>> {
        self.list(|parser| {
            let name = parser.number().and_then(|position| parser.text(position))?;
            Some((name, parser.input.u32().and_then(|len| parser.input.take(len as usize)).ok()?))
        })
    }

    /// The class, and the body of its `Module` attribute if it has one.
    fn class(&mut self) -> Option<(ClassInfo, Option<&'a [u8]>)> {
        let (flags, name, superclass) = (self.number()?, self.name()?, self.number()?);
        let superclass = if superclass == 0 { None } else { Some(self.name_at(superclass)?) };
        let class = ClassInfo {
            superclass: superclass.filter(|name| &**name != "java.lang.Object"),
            interfaces: self.list(Parser::name)?,
            is_interface: flags & INTERFACE != 0,
            is_public: flags & PUBLIC != 0,
            ..ClassInfo::plain(&name)
        };
        for _fields_then_methods in 0..2 {
            self.list(|parser| {
                parser.input.take(6).ok().and_then(|_| parser.attributes()).map(drop)
            })?;
        }
        let module = self.attributes()?.into_iter().find(|attribute| attribute.0 == b"Module");
        self.input.rest.is_empty().then_some((class, module.map(|module| module.1)))
    }
}

impl ClassInfo {
    /// A public class with no members that extends `Object`.
    pub fn plain(name: &str) -> ClassInfo {
        ClassInfo {
            name: name.into(),
            superclass: None,
            interfaces: Vec::new(),
            is_interface: false,
            is_public: true,
            metaspace: METASPACE_PER_CLASS,
            checksum: None,
        }
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<ClassInfo> {
        let (class, _) = Parser::new(bytes)?.class()?;
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        let metaspace = METASPACE_PER_CLASS + (bytes.len() as f64 * METASPACE_PER_BYTE) as u64;
        Some(ClassInfo { metaspace, checksum: Some((bytes.len(), crc.sum())), ..class })
    }
}

/// A `module-info.class`.
#[derive(Default)]
pub struct ModuleInfo {
    /// Without those needed only to compile.
    pub requires: Vec<Arc<str>>,
    /// The packages exported to everyone.
    pub exports: Vec<Arc<str>>,
    pub uses: Vec<Arc<str>>,
    pub provides: Vec<Arc<str>>,
}

impl ModuleInfo {
    pub fn parse(bytes: &[u8]) -> Option<ModuleInfo> {
        let mut parser = Parser::new(bytes)?;
        parser.input.rest = parser.class()?.1?;
        let (_name, _flags, _version) = (parser.number()?, parser.number()?, parser.number()?);
        let requires =
            parser.list(|parser| Some((parser.name()?, parser.number()?, parser.number()?)))?;
        let mut packages = || {
            parser.list(|parser| {
                Some((parser.name()?, parser.number()?, parser.list(Parser::number)?))
            })
        };
        let (exports, _opens) = (packages()?, packages()?);
        Some(ModuleInfo {
            requires: requires
                .into_iter()
                .filter(|entry| entry.1 & ONLY_TO_COMPILE == 0)
                .map(|entry| entry.0)
                .collect(),
            exports: exports
                .into_iter()
                .filter(|entry| entry.2.is_empty())
                .map(|entry| entry.0)
                .collect(),
            uses: parser.list(Parser::name)?,
            provides: parser
                .list(|parser| Some((parser.name()?, parser.list(Parser::number)?).0))?,
        })
    }
}
