//! A context's compiled code. The cache lives in the context, and so goes when the context does.
//!
//! A [`Site`] is one `kernel!` with its captured kernels. A [`Bundle`] is one piece of code, which
//! sites with equal code share; it has a program for each variant that launches have needed.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};
use siphasher::sip128::{Hasher128, SipHasher13};
use syclone_backends::{self as backends, ForeignCode, ForeignModule, note};
use syclone_ir::specialise::{Options, Specialiser, Variant};
use syclone_ir::{self as ir, debug::DebugInfo};
use syclone_lang::launch::{CompileError, Invocation, KernelKey, Program};

use super::Context;
use super::disk_cache::DiskCache;
use crate::error::{Error, ErrorKind, Result};
use crate::profiler::{Kind, Span};
use crate::settings;

/// The use of a context's bundle cache. Specialised variants and syclone's own kernels do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheStats {
    /// First uses of a kernel or foreign module.
    pub builds: u64,
    /// Later uses.
    pub hits: u64,
}

/// Whether kernels keep their bounds checks and assertions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Checks {
    #[default]
    Enabled,
    Disabled,
}

type BundleKey = (u128, Checks, Option<Arc<DebugInfo>>);
/// Locked while the module is built, so that other threads wait for it instead of building too.
type CachedModule = Arc<Mutex<Option<Arc<dyn ForeignModule>>>>;

#[derive(Default)]
pub(crate) struct Bundles {
    /// One for each setting of `Checks`.
    sites: [Sites; 2],
    bundles: Mutex<FxHashMap<BundleKey, Arc<Bundle>>>,
    modules: Mutex<FxHashMap<u128, CachedModule>>,
    builds: AtomicU64,
    hits: AtomicU64,
}

#[derive(Default)]
struct Sites {
    all: Mutex<FxHashMap<KernelKey, Arc<Site>>>,
    /// For each value of a closure's hash, the first site that had it. A submit finds these with no lock.
    first: [OnceLock<(KernelKey, Arc<Site>)>; 32],
}

impl Sites {
    #[inline]
    fn first_like(&self, key: &KernelKey) -> &OnceLock<(KernelKey, Arc<Site>)> {
        &self.first[FxBuildHasher.hash_one(key.outermost()) as usize % self.first.len()]
    }

    #[inline]
    fn get(&self, key: &KernelKey) -> Option<Arc<Site>> {
        match self.first_like(key).get()? {
            (first, site) if first == key => Some(Arc::clone(site)),
            _ => self.all.lock().get(key).cloned(),
        }
    }

    /// Keeps the site that another thread has added meanwhile, if there is one.
    fn add(&self, key: &KernelKey, site: Arc<Site>) -> Arc<Site> {
        let site = Arc::clone(self.all.lock().entry(key.clone()).or_insert(site));
        self.first_like(key).get_or_init(|| (key.clone(), Arc::clone(&site)));
        site
    }
}

pub(crate) struct Site {
    pub program: Program,
    /// One for each of the program's kernels.
    pub bundles: Vec<Arc<Bundle>>,
}

pub(crate) struct Bundle {
    pub specialiser: Specialiser,
    variants: [OnceLock<Arc<dyn backends::Program>>; Variant::LIMIT],
    /// Held while a variant is built, so that other threads wait for it instead of building too.
    building: Mutex<()>,
    used: AtomicBool,
}

#[cold]
pub(crate) fn refusal(error: CompileError) -> Error {
    Error::new(ErrorKind::Unsupported, &error).at(&error.location, &[])
}

fn build_span(context: &Context, name: impl FnOnce() -> String) -> Span {
    Span::new(Kind::Build, || (Some(context.device().to_string()), name()))
}

impl Bundles {
    pub fn stats(&self) -> CacheStats {
        CacheStats { builds: self.builds.load(Relaxed), hits: self.hits.load(Relaxed) }
    }

    pub fn site(
        &self,
        context: &Context,
        invocation: &Invocation,
        key: &KernelKey,
        checks: Checks,
    ) -> Result<Arc<Site>> {
        let found = self.sites[checks as usize].get(key);
        found.map_or_else(|| self.compile(context, invocation, key, checks), Ok)
    }

    #[cold]
    fn compile(
        &self,
        context: &Context,
        invocation: &Invocation,
        key: &KernelKey,
        checks: Checks,
    ) -> Result<Arc<Site>> {
        let mut span = build_span(context, || invocation.title());
        let program = invocation.compile(settings::debug_level()?).map_err(refusal)?;
        span.rename(program.label(0));
        let bundles: Vec<_> =
            program.kernels().iter().map(|k| self.bundle(context, k, checks)).collect();
        if let Some(folder) = settings::path("SYCLONE_DUMP") {
            for (kernel, bundle) in program.kernels().iter().zip(&bundles) {
                let mut general = bundle.specialiser.kernel(Variant::GENERAL);
                general.name.clone_from(&kernel.name);
                super::dump::write(&folder, &general);
            }
        }
        Ok(self.sites[checks as usize].add(key, Arc::new(Site { program, bundles })))
    }

    fn bundle(&self, context: &Context, kernel: &ir::Kernel, checks: Checks) -> Arc<Bundle> {
        let key = (kernel.code_hash(), checks, kernel.debug.clone());
        if let Some(bundle) = self.bundles.lock().get(&key) {
            return Arc::clone(bundle);
        }
        let behaviour = context.device().behaviour();
        let options = Options {
            narrow_indices: !behaviour.wide_indices,
            checks: checks == Checks::Enabled,
            tiny_launches: !behaviour.in_process,
        };
        let bundle = Arc::new(Bundle {
            specialiser: Specialiser::new(kernel.clone(), options),
            variants: Default::default(),
            building: Mutex::new(()),
            used: AtomicBool::new(false),
        });
        Arc::clone(self.bundles.lock().entry(key).or_insert(bundle))
    }

    /// Counts a use of the site's own kernel, which has been built.
    pub fn count_use(&self, site: &Site) {
        let used = &site.bundles[0].used;
        let first = !used.load(Relaxed) && !used.swap(true, Relaxed);
        (if first { &self.builds } else { &self.hits }).fetch_add(1, Relaxed);
    }

    pub fn module(
        &self,
        context: &Context,
        code: ForeignCode<'_>,
    ) -> Result<Arc<dyn ForeignModule>> {
        let mut hasher = SipHasher13::new();
        code.hash(&mut hasher);
        let cached =
            Arc::clone(self.modules.lock().entry(hasher.finish128().as_u128()).or_default());
        let mut cached = cached.lock();
        if let Some(module) = &*cached {
            self.hits.fetch_add(1, Relaxed);
            return Ok(Arc::clone(module));
        }
        let _span = build_span(context, || "a foreign module".into());
        let module =
            context.driver().load(code, &DiskCache::default()).map_err(Error::from_backend)?;
        note!(
            Debug,
            "build a foreign module with kernels {:?} in {context}",
            module.kernel_names()
        );
        self.builds.fetch_add(1, Relaxed);
        Ok(Arc::clone(cached.insert(module)))
    }
}

impl Bundle {
    pub fn built(&self, variant: Variant) -> Option<&dyn backends::Program> {
        self.variants[variant.index()].get().map(|program| &**program)
    }

    /// A failed build leaves nothing behind, so the next use tries again.
    #[cold]
    pub fn build(
        &self,
        context: &Context,
        variant: Variant,
        label: &str,
    ) -> Result<&dyn backends::Program> {
        let _building = self.building.lock();
        if let Some(program) = self.built(variant) {
            return Ok(program);
        }
        let _span = build_span(context, || label.into());
        let (start, kernel) = (Instant::now(), self.specialiser.kernel(variant));
        if let Some(folder) = settings::path("SYCLONE_DUMP") {
            super::dump::write_variant(&folder, &kernel, variant.index());
        }
        let program = context.driver().build(&kernel, &DiskCache::default());
        let program = program.map_err(Error::from_backend)?;
        note!(
            Debug,
            "build {} as {variant:?} in {context}: {:.1?}, {} checks left",
            kernel.name,
            start.elapsed(),
            kernel.check_count()
        );
        Ok(&**self.variants[variant.index()].get_or_init(|| program))
    }
}
