//! `serve`.

use crate::app::context::Context;
use crate::app::error::{CommandError, Result};
use crate::app::view::View;
use crate::web::server::Server;
use serde::Serialize;
use std::net::{Ipv4Addr, TcpListener};

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

#[derive(Serialize)]
struct AddressView {
    url: String,
}

impl View for AddressView {
    fn text(&self) -> String {
        format!("the audit page is at {}\nit is read-only; Ctrl-C ends it", self.url)
    }
}

pub fn run(context: &mut Context<'_>, args: Args) -> Result<()> {
    let (workspace, port) = (context.workspace()?, args.port.unwrap_or(0));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
        let hint = "name another with `--port N`, or leave it out for any free one";
        CommandError::failed("port", format!("port {port} cannot be used: {error}"), hint)
    })?;
    let server = Server::new(workspace, listener)?;
    context.print(&AddressView { url: server.url()? })?;
    server.run()
}
