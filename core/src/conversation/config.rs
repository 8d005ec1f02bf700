//! Options that have been checked.

#[cfg(feature = "alloc")]
use alloc::{string::String, sync::Arc, vec::Vec};

use core::hash::Hasher as _;

use twox_hash::XxHash32;

use crate::dialect::marks::Marks;
use crate::error::{Cause, Error};
use crate::json::{Kind, Sink, Value};
use crate::options::{Definition, Dialect, Options, System, Tool, ToolChoice};

/// [`Options`] that have been checked. Cheap to clone, so many conversations can share the work.
///
/// `&Options` converts into one without allocating, and `Options` into one that owns them and keeps
/// the tools written out.
#[derive(Clone, Debug)]
pub struct Config<'a> {
    source: Source<'a>,
    /// The host's marks on tools and system prompt.
    prefix_marks: Marks,
    /// The host's mark on the request itself.
    request_mark: Marks,
    pub(super) has_eager_tools: bool,
    pub(super) has_wait_tool: bool,
}

#[derive(Clone, Debug)]
enum Source<'a> {
    Borrowed(&'a Options<'a>),
    #[cfg(feature = "alloc")]
    Owned(Arc<Prepared<'a>>),
}

#[cfg(feature = "alloc")]
#[derive(Debug)]
struct Prepared<'a> {
    options: Options<'a>,
    /// With a slot for the cache mark.
    prefix: Vec<u8>,
    path: Option<String>,
}

impl<'a> TryFrom<&'a Options<'a>> for Config<'a> {
    type Error = Error;

    fn try_from(options: &'a Options<'a>) -> Result<Self, Error> {
        let prefix_marks = check(options)?;
        Cause::NeedsOwnedOptions.unless(!options.needs_completing())?;
        Self::new(Source::Borrowed(options), prefix_marks)
    }
}

#[cfg(feature = "alloc")]
impl<'a> TryFrom<Options<'a>> for Config<'a> {
    type Error = Error;

    fn try_from(mut options: Options<'a>) -> Result<Self, Error> {
        if options.needs_completing() {
            options.complete()?;
        }
        let prefix_marks = check(&options)?;
        let mut prefix = Vec::new();
        options.dialect.write_prefix(&options, &[crate::dialect::MARK_SLOT], &mut prefix);
        let path = options.dialect.platform_path(&options);
        Self::new(Source::Owned(Arc::new(Prepared { options, prefix, path })), prefix_marks)
    }
}

impl<'a> Config<'a> {
    fn new(source: Source<'a>, prefix_marks: Marks) -> Result<Self, Error> {
        let request_mark = Marks::default();
        let mut config = Self {
            source,
            prefix_marks,
            request_mark,
            has_eager_tools: false,
            has_wait_tool: false,
        };
        config.request_mark = Marks::on(Value::of_text(&config.options().params));
        config.has_eager_tools =
            cfg!(feature = "eager") && config.options().tools.iter().any(|tool| tool.eager);
        config.has_wait_tool = config.options().uses_async_tools();
        Cause::OptionMarks.unless(config.allows(Marks::default()))?;
        Ok(config)
    }

    /// The options.
    #[inline]
    pub fn options(&self) -> &Options<'a> {
        match &self.source {
            Source::Borrowed(options) => options,
            #[cfg(feature = "alloc")]
            Source::Owned(prepared) => &prepared.options,
        }
    }

    pub(super) fn path(&self) -> &str {
        #[cfg(feature = "alloc")]
        if let Source::Owned(prepared) = &self.source
            && let Some(path) = &prepared.path
        {
            return path;
        }
        self.options().dialect.path()
    }

    /// Whether these marks in the messages can join those of the options.
    pub(super) fn allows(&self, in_messages: Marks) -> bool {
        self.allows_after(self.prefix_marks, in_messages)
    }

    pub(super) fn allows_after(&self, in_prefix: Marks, in_messages: Marks) -> bool {
        in_prefix.then(in_messages).then(self.request_mark).is_legal()
    }

    pub(super) fn places_marks(&self) -> bool {
        self.options().cache && self.prefix_marks.is_empty() && self.request_mark.is_empty()
    }

    pub(super) fn write_prefix(&self, mark: &[u8], out: &mut dyn Sink) {
        match &self.source {
            Source::Borrowed(options) => options.dialect.write_prefix(options, mark, out),
            #[cfg(feature = "alloc")]
            Source::Owned(prepared) => write_stored_prefix(&prepared.prefix, mark, out),
        }
    }

    /// Whether the two send the same tools and system prompt. A hash spares the room for a copy.
    pub(super) fn shares_prefix(&self, other: &Self) -> bool {
        let digest = |config: &Self| {
            let mut hashes = [0, 1].map(XxHash32::with_seed);
            config.write_prefix(b"", &mut |bytes: &[u8]| {
                hashes.iter_mut().for_each(|hash| hash.write(bytes))
            });
            hashes.map(|hash| hash.finish_32())
        };
        digest(self) == digest(other)
    }

    /// Whether `stored` is this configuration's prefix.
    pub(super) fn has_prefix(&self, stored: &[u8]) -> bool {
        let mut rest = Some(stored);
        self.write_prefix(&[crate::dialect::MARK_SLOT], &mut |bytes: &[u8]| {
            rest = rest.and_then(|rest| rest.strip_prefix(bytes));
        });
        rest.is_some_and(<[u8]>::is_empty)
    }
}

pub(super) fn write_stored_prefix(prefix: &[u8], mark: &[u8], out: &mut dyn Sink) {
    let Some(slot) = memchr::memrchr(crate::dialect::MARK_SLOT, prefix) else {
        return out.put(prefix);
    };
    out.put(prefix.get(..slot).unwrap_or_default());
    out.put(mark);
    out.put(prefix.get(slot + 1..).unwrap_or_default());
}

type Rule = (&'static str, Cause, fn(&Options) -> bool);

const RULES: &[Rule] = &[
    ("model", Cause::OptionEmpty, |it| !it.model.is_empty()),
    ("max_turns", Cause::OptionEmpty, |it| it.max_turns > 0),
    ("max_repeats", Cause::OptionEmpty, |it| it.max_repeats > 0),
    ("max_concurrency", Cause::OptionEmpty, |it| it.max_concurrency > 0),
    ("max_depth", Cause::OptionTooLarge, |it| it.max_depth <= 1000),
    ("max_history_bytes", Cause::OptionTooLarge, |it| it.max_history_bytes <= 1 << 30),
    ("betas", Cause::OptionNotHeader, |it| is_header(&it.betas)),
    ("api_version", Cause::OptionNotHeader, |it| is_header(&it.api_version)),
    ("dialect", Cause::OptionNotBuilt, |it| {
        cfg!(feature = "openai-chat") || it.dialect == Dialect::Anthropic
    }),
    ("output", Cause::OptionNotBuilt, |it| cfg!(feature = "output") || it.output.is_none()),
];

fn is_header(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

fn check(options: &Options) -> Result<Marks, Error> {
    let is_object = |text: &str, name| {
        let parsed = Cause::OptionNotObject.parse(text.as_bytes(), Kind::Object);
        parsed.map(drop).map_err(|error| error.in_option(name))
    };
    if let Some((name, cause, _)) = RULES.iter().find(|(.., holds)| !holds(options)) {
        return Err(cause.error().in_option(name));
    }
    if let Some(missing) = options.extensions().find(|it| !it.is_built) {
        return Err(Cause::OptionNotBuilt.error().in_option(missing.name));
    }
    Cause::NeedsPrices.unless(options.cost_budget.is_none() || options.prices.is_some())?;
    is_object(&options.params, "params")?;
    options.output_schema().map_or(Ok(()), |schema| is_object(schema, "output"))?;
    if let System::Blocks(blocks) = &options.system {
        let is_text = |block: Value| block.is_type("text") && !block.text_at("text").is_blank();
        let blocks = Cause::BadSystem.parse(blocks.as_bytes(), Kind::Array)?;
        Cause::BadSystem.unless(blocks.items().all(is_text))?;
    }
    for (index, tool) in options.tools.iter().enumerate() {
        let name = tool.name();
        let is_unique = options.tools.iter().take(index).all(|other| other.name() != name);
        let checked =
            Cause::DuplicateTool.unless(is_unique || name.is_empty()).and(check_tool(tool));
        checked.map_err(|error| error.in_tool(index))?;
    }
    Cause::BadToolChoice.unless(match &options.tool_choice {
        ToolChoice::Any => !options.tools.is_empty(),
        ToolChoice::Tool(name) => {
            options.tools.iter().any(|tool| tool.name() == &**name && !tool.is_toolset())
        }
        _ => true,
    })?;
    options.dialect.check_options(options)
}

fn check_tool(tool: &Tool) -> Result<(), Error> {
    Cause::ToolNotBuilt.unless(cfg!(feature = "eager") || !tool.eager)?;
    Cause::EagerTool.unless(tool.idempotent || !tool.eager)?;
    Cause::BackgroundTool.unless(
        !(tool.background && (tool.exclusive || tool.eager || tool.timeout_ms.is_some())),
    )?;
    if let Definition::Custom { input_schema, .. } = &tool.definition {
        Cause::BadToolSchema.parse(input_schema.as_bytes(), Kind::Object)?;
        let extra = Cause::BadToolExtra.parse(tool.extra.as_bytes(), Kind::Object)?;
        let own = extra.pick(&["name", "description", "input_schema", "strict"]);
        Cause::BadToolExtra.unless(own.iter().all(|value| value.is_null()))?;
    }
    Ok(())
}
