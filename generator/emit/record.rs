//! The record of its profile that a library's bitcode carries, as named metadata.

use askama::Template;

use super::dialect::escaped;
use crate::base::profile::Profile;
use crate::base::text::rendered;
use crate::passes::Library;

const MARK: &str = "!\"clcgen profile\", !\"";

#[derive(Template)]
#[template(path = "profile.ll", escape = "none")]
struct Record {
    origin: &'static str,
    layout: &'static str,
    json: String,
}

#[derive(Template)]
#[template(path = "nvvm.ll", escape = "none")]
struct Universal {
    origin: &'static str,
    layout: &'static str,
}

/// A module that says whom a library is for: its profile, or else what every client of libdevice looks for.
pub fn record(library: &Library<'_>) -> String {
    if library.serves_every_client() {
        return rendered(&Universal {
            origin: "its options",
            layout: library.data_layout(),
        });
    }
    profile_record(&library.profile)
}

fn profile_record(profile: &Profile) -> String {
    let json = serde_json::to_string(profile).expect("a profile is plain data");
    rendered(&Record {
        origin: "its options",
        layout: profile.data_layout(),
        json: escaped(&json),
    })
}

/// The profile that the text of a module records.
pub fn recorded_profile(text: &str) -> Option<Profile> {
    let (json, _) = text.split_once(MARK)?.1.split_once('"')?;
    serde_json::from_str(&json.replace("\\22", "\"")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_reads_back() {
        let profile = Profile {
            sm: 90,
            ftz: true,
            prefix: "_cl_".into(),
            ..Profile::default()
        };
        assert_eq!(recorded_profile(&profile_record(&profile)), Some(profile));
    }
}
