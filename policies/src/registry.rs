//! The policies that can be named, and the syntax that names them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use cyclestack_spec::ParameterError;

use crate::{AnyPolicy, builtin};

/// A text that names no policy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its description")]
pub enum SelectionError {
    #[error("unknown policy `{name}`; choose from {known}, or `all`")]
    #[non_exhaustive]
    Unknown { name: String, known: String },
    #[error("policy {policy}: write a setting as `{policy}:name=value`, not `{text}`")]
    #[non_exhaustive]
    Syntax { policy: String, text: String },
    #[error("policy {policy}: {cause}")]
    #[non_exhaustive]
    Setting { policy: String, cause: ParameterError },
    #[error(
        "a policy cannot be called `{0}`: use lower-case letters, digits, `-` and `_`, and a name that is free"
    )]
    Name(String),
    #[error("the label `{0}` is that of another policy, or of other settings; choose another")]
    Label(String),
    #[error("`{0}` stands for over {MAX_VARIANTS} policies; give fewer values")]
    TooMany(String),
}

/// The most policies that one name with lists of values stands for.
const MAX_VARIANTS: usize = 1000;

fn is_fit(name: &str) -> bool {
    let fit = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    fit && !name.is_empty() && name != "all"
}

/// A set of policies, by name.
#[derive(Clone)]
pub struct Policies {
    all: Vec<AnyPolicy>,
    /// Is shown each policy that is named with settings.
    inspector: Arc<dyn Fn(&AnyPolicy) + Send + Sync>,
    /// What each label that has been given stands for. Results know a policy by its label alone.
    labels: Arc<Mutex<HashMap<String, String>>>,
}

impl std::fmt::Debug for Policies {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Policies").field(&self.all).finish()
    }
}

impl Policies {
    /// The policies that ship with cyclestack.
    pub fn builtin() -> Policies {
        Policies {
            all: builtin::all().into_iter().map(AnyPolicy::shipped).collect(),
            inspector: Arc::new(|_| ()),
            labels: Arc::default(),
        }
    }

    /// The same policies. `inspector` is shown each one that is named with settings, wherever that is.
    #[doc(hidden)]
    pub fn inspected(&self, inspector: impl Fn(&AnyPolicy) + Send + Sync + 'static) -> Policies {
        Policies { inspector: Arc::new(inspector), ..self.clone() }
    }

    /// Adds a policy. It takes the place of a built-in one of its name, which a later release may
    /// have added. The name must be fit for a command line, and not that of another of your own.
    pub fn register(&mut self, policy: impl Into<AnyPolicy>) -> Result<(), SelectionError> {
        let policy = policy.into();
        let name = policy.about().name;
        let taken = self.named(name).is_ok_and(|other| !other.is_builtin());
        if !is_fit(name) || taken {
            return Err(SelectionError::Name(name.to_owned()));
        }
        self.all.retain(|other| other.about().name != name);
        self.all.push(policy);
        Ok(())
    }

    /// Every policy, in the order of registration.
    pub fn all(&self) -> &[AnyPolicy] {
        &self.all
    }

    /// The policy that `text` names, as in `software:skid=8:reads=fetch`. Letter case is ignored.
    /// A last part such as `:label=soft8` says what results call it.
    pub fn named(&self, text: &str) -> Result<AnyPolicy, SelectionError> {
        let lower = text.to_lowercase();
        let labelled = lower.rsplit_once(':').and_then(|(spelled, last)| {
            let (_, label) = last.split_once('=').filter(|(key, _)| key.trim() == "label")?;
            Some((spelled, label.trim().to_owned()))
        });
        // A policy's own setting of that name comes first.
        self.spelled(text).or_else(|error| {
            let (spelled, label) = labelled.ok_or(error)?;
            let policy = self.spelled(spelled)?;
            let mut labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
            let meaning = labels.entry(label.clone()).or_insert(policy.label().into());
            match meaning == policy.label() && self.all.iter().all(|it| it.label() != label) {
                _ if !is_fit(&label) => Err(SelectionError::Name(label)),
                true => Ok(policy.labelled(label)),
                false => Err(SelectionError::Label(label)),
            }
        })
    }

    /// The policies that `text` names, where a setting may list values, as in `software:skid=1/8`.
    fn variants(&self, text: &str) -> Result<Vec<AnyPolicy>, SelectionError> {
        let whole = self.named(text).map(|policy| vec![policy]);
        if whole.is_ok() || !text.contains('/') {
            return whole;
        }
        let mut texts = vec![String::new()];
        for part in text.split_inclusive([':', '=']) {
            let (values, end) = part.strip_suffix(':').map_or((part, ""), |values| (values, ":"));
            if texts.len() * values.split('/').count() > MAX_VARIANTS {
                return Err(SelectionError::TooMany(text.into()));
            }
            let longer = |start| values.split('/').map(move |value| format!("{start}{value}{end}"));
            texts = texts.iter().flat_map(longer).collect();
        }
        texts.iter().map(|text| self.named(text)).collect()
    }

    fn spelled(&self, text: &str) -> Result<AnyPolicy, SelectionError> {
        let mut parts = text.split(':').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let policy = self.all.iter().find(|policy| policy.about().name.eq_ignore_ascii_case(name));
        let policy = policy.ok_or_else(|| SelectionError::Unknown {
            name: name.to_owned(),
            known: self.all.iter().map(AnyPolicy::label).collect::<Vec<_>>().join(", "),
        })?;
        let set = parts.try_fold(policy.clone(), |policy, setting| {
            let name = || policy.about().name.to_owned();
            let (key, value) = setting.split_once('=').ok_or_else(|| SelectionError::Syntax {
                policy: name(),
                text: setting.to_owned(),
            })?;
            policy
                .with(key.trim(), value.trim())
                .map_err(|cause| SelectionError::Setting { policy: name(), cause })
        })?;
        if set.label() != policy.label() {
            (self.inspector)(&set);
        }
        Ok(set)
    }

    /// The policies that `texts` name, each once. `all` stands for every one, and a setting may list
    /// several values, as in `software:skid=1/8`.
    pub fn select(&self, texts: &[impl AsRef<str>]) -> Result<Vec<AnyPolicy>, SelectionError> {
        let mut selected: Vec<AnyPolicy> = Vec::new();
        for text in texts.iter().map(|text| text.as_ref().trim()) {
            let named = if text.eq_ignore_ascii_case("all") {
                self.all.clone()
            } else {
                self.variants(text)?
            };
            for policy in named {
                if selected.iter().all(|other| other.label() != policy.label()) {
                    selected.push(policy);
                }
            }
        }
        Ok(selected)
    }
}
