//! How the clouds that serve the Messages API differ from Anthropic's own.

use crate::json::value::whole_number;
use crate::json::{Sink, write};
use crate::options::{Options, Platform};

pub(super) fn platform(options: &Options) -> Platform {
    if options.uses_platform() { options.platform } else { Platform::Direct }
}

/// Writes the first members of the body: those that name the model, the version and the betas.
pub(super) fn write_identity(options: &Options, out: &mut dyn Sink) {
    let platform = platform(options);
    if !matches!(platform, Platform::Vertex | Platform::Bedrock) {
        out.put(br#""model":"#);
        return write::string(out, &options.model);
    }
    let is_default = options.api_version == Options::DEFAULT.api_version;
    out.put(br#""anthropic_version":"#);
    match is_default && is_old_on_bedrock(options) {
        true => write::string(out, "bedrock-2023-05-31"),
        false => write::string(out, &options.api_version),
    }
    if platform == Platform::Bedrock && !options.betas.is_empty() {
        let mut separator: &[u8] = br#","anthropic_beta":[""#;
        for beta in options.beta_names() {
            out.put(core::mem::replace(&mut separator, br#"",""#));
            write::escaped(out, beta);
        }
        out.put(br#""]"#);
    }
}

/// Before Claude 4.7, InvokeModel takes neither the current version nor a top-level cache mark. A
/// model whose id does not tell, such as an inference profile, is treated the same: that works for all.
pub(super) fn is_old_on_bedrock(options: &Options) -> bool {
    platform(options) == Platform::Bedrock && {
        let words = options.model.as_bytes().split(|&byte| byte == b'-');
        let numbers = words.skip_while(|word| !word.ends_with(b"claude")).filter_map(whole_number);
        let mut version = numbers.take_while(|&number| number < 100);
        (version.next(), version.next().unwrap_or(0)) < (Some(4), 7)
    }
}

/// The path, where it is not the dialect's own.
#[cfg(feature = "alloc")]
pub(in crate::dialect) fn platform_path(options: &Options) -> Option<alloc::string::String> {
    use alloc::format;
    use alloc::string::String;
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._:@".contains(&byte) {
        true => char::from(byte).into(),
        false => format!("%{byte:02X}"),
    };
    let model = || options.model.bytes().map(encode).collect::<String>();
    Some(match (platform(options), options.stream) {
        (Platform::Direct, _) => return None,
        (Platform::Vertex, true) => {
            format!("/publishers/anthropic/models/{}:streamRawPredict", model())
        }
        (Platform::Vertex, false) => format!("/publishers/anthropic/models/{}:rawPredict", model()),
        (Platform::Bedrock, true) => format!("/model/{}/invoke-with-response-stream", model()),
        (Platform::Bedrock, false) => format!("/model/{}/invoke", model()),
        (Platform::BedrockMessages, _) => "/anthropic/v1/messages".into(),
    })
}
