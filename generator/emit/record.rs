//! The record of its profile that a library's bitcode carries, as named metadata.

use askama::Template;

use super::dialect::escaped;
use crate::base::profile::Profile;
use crate::base::text::rendered;
use crate::passes::Library;

/// The name of the metadata, whose one node ends with the profile as JSON.
pub const PROFILE_RECORD: &str = "clcgen.profile";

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
