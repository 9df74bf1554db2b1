//! A person's shell in a thread's sandbox: a WebSocket on one side, the guest's pseudo-terminal on the other.

use std::collections::{HashMap, VecDeque};
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use brocket_guest::wire::{Reply, Request, Size};
use brocket_protocol::id::{ThreadId, UserId};
use brocket_protocol::terminal::{MAX_MESSAGE_BYTES, OpenTerminal, TerminalCommand, TerminalEvent};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::egress::activity::Activity;
use crate::error::Error;
use crate::sandbox::{self, Link, Pass};
use crate::{Shared, blocking, egress};

const SANDBOX_ENDED: &str = "The sandbox has ended, as it does when the thread goes back to an earlier turn. Its files \
                             are kept.";
const DELETED: &str = "The thread was deleted.";
const RESTARTING: &str = "The server is restarting.";
/// For the last message, to a peer that may have stopped reading.
const FAREWELL: Duration = Duration::from_secs(5);
const PIECE_BYTES: usize = 32 << 10;

/// How many terminals each thread has open, and what ends them with it.
#[derive(Default)]
pub(crate) struct Terminals(Mutex<HashMap<ThreadId, (usize, CancellationToken)>>);

impl Terminals {
    pub fn any_in(&self, id: &ThreadId) -> bool {
        self.0.lock().contains_key(id)
    }

    /// One that waits for a sandbox would otherwise bring the thread's folders back.
    pub fn end_for_deletion(&self, id: &ThreadId) {
        if let Some((_, deleted)) = self.0.lock().get(id) {
            deleted.cancel();
        }
    }

    fn count<'a>(&'a self, id: &'a ThreadId) -> (Counted<'a>, CancellationToken) {
        let mut counts = self.0.lock();
        let (count, deleted) = counts.entry(id.clone()).or_default();
        *count += 1;
        (Counted(self, id), deleted.clone())
    }
}

struct Counted<'a>(&'a Terminals, &'a ThreadId);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        let mut counts = self.0.0.lock();
        if let Some((count @ 2.., deleted)) = counts.remove(self.1) {
            counts.insert(self.1.clone(), (count - 1, deleted));
        }
    }
}

type Screen = SplitSink<WebSocket, Message>;
type Keyboard = SplitStream<WebSocket>;

/// Why a terminal ends, in words for the person. `None` if they have gone.
type End = Option<String>;

pub(crate) async fn serve(
    shared: Arc<Shared>,
    (id, user): (ThreadId, Option<UserId>),
    open: OpenTerminal,
    socket: WebSocket,
) {
    let (mut screen, mut keyboard) = socket.split();
    let session = async {
        let (_counted, deleted) = shared.terminals.count(&id);
        tokio::select! {
            biased;
            () = deleted.cancelled() => Some(DELETED.to_owned()),
            end = session(&shared, (&id, user), open, &mut screen, &mut keyboard) => end,
        }
    };
    let end = shared.stopping.run_until_cancelled(session).await.unwrap_or_else(|| Some(RESTARTING.to_owned()));
    let farewell = async {
        if let Some(reason) = end {
            tell(&mut screen, &TerminalEvent::End { reason }).await;
        }
        // Closing with input unread would reset the connection, and the reason could be lost.
        if screen.close().await.is_ok() {
            while let Some(Ok(_)) = keyboard.next().await {}
        }
    };
    let _ = tokio::time::timeout(FAREWELL, farewell).await;
}

async fn session(
    shared: &Arc<Shared>,
    (id, user): (&ThreadId, Option<UserId>),
    open: OpenTerminal,
    screen: &mut Screen,
    keyboard: &mut Keyboard,
) -> End {
    let size = Size { cols: open.cols.map_or(80, NonZeroU16::get), rows: open.rows.map_or(24, NonZeroU16::get) };
    let mut early = VecDeque::new();
    let pass = tokio::select! {
        turn = take_turn(shared, id, screen) => match turn {
            Ok(pass) => pass?,
            Err(error) => return Some(error.to_string()),
        },
        () = left(keyboard, &mut early) => return None,
    };
    let (output, input) = match start(shared, &pass, user, size).await {
        Ok(started) => started,
        Err(error) => return Some(error.to_string()),
    };
    tracing::info!(thread = %id, "a terminal was opened");
    tell(screen, &TerminalEvent::Ready).await?;
    let (activity, unacknowledged) = (Activity::new(), watch::Sender::new(0));
    let (window, idle) = (open.window.map_or(u64::MAX, |it| it.get().into()), shared.settings.terminal_idle_seconds);
    tokio::select! {
        end = show(output, screen, &activity, &unacknowledged, window) => end,
        end = type_in(early, keyboard, input, &activity, &unacknowledged) => end,
        () = activity.silence(Duration::from_secs(idle)) => {
            let length = if idle < 120 { format!("{idle} s") } else { format!("{} minutes", idle / 60) };
            Some(format!("The terminal was closed after {length} with nothing typed or printed."))
        }
    }
}

/// `None` if the person has gone.
async fn take_turn(shared: &Arc<Shared>, id: &ThreadId, screen: &mut Screen) -> Result<Option<Pass>, Error> {
    let (mut changes, pass, mut told) = (shared.sandboxes.pool.changes(), Pass::new(shared, id)?, None);
    while let Some(ahead) = pass.ahead() {
        if told.replace(ahead) != Some(ahead) && tell(screen, &TerminalEvent::Waiting { ahead }).await.is_none() {
            return Ok(None);
        }
        pass.wait(&mut changes).await?;
    }
    Ok(Some(pass))
}

/// Keeps what is typed ahead for the shell, and reads no more once that is much.
async fn left(keyboard: &mut Keyboard, early: &mut VecDeque<Message>) {
    let mut bytes = 0;
    while bytes < MAX_MESSAGE_BYTES {
        match keyboard.next().await {
            None | Some(Err(_) | Ok(Message::Close(_))) => return,
            Some(Ok(message)) => {
                bytes += size_of::<Message>() + message.clone().into_data().len();
                early.push_back(message);
            }
        }
    }
    std::future::pending().await
}

/// Two handles of one connection, so that typing never waits for the screen or the other way round.
async fn start(shared: &Arc<Shared>, pass: &Pass, user: Option<UserId>, size: Size) -> Result<(Link, Link), Error> {
    let id = &pass.id;
    let (mut link, mut thread) = sandbox::take(shared, pass, user, shared.threads.lock(id).await).await?;
    egress::ensure(shared, id, &link);
    let owned = id.clone();
    let noted = blocking(shared, move |it| Ok(it.snapshots.expect_changes_by_hand(&owned, &mut thread.tracker)?));
    // A shell is how a person clears a full disk.
    if let Err(error) = noted.await {
        tracing::warn!(thread = %id, %error, "cannot snapshot the files before a terminal opens");
    }
    link.send(&Request::Terminal(size)).await?;
    let input = link.duplicate()?;
    Ok((link, input))
}

async fn show(
    mut output: Link,
    screen: &mut Screen,
    activity: &Activity,
    unacknowledged: &watch::Sender<u64>,
    window: u64,
) -> End {
    let mut room = unacknowledged.subscribe();
    loop {
        room.wait_for(|bytes| *bytes < window).await.map(drop).ok()?;
        match output.next().await {
            Ok(Some(Reply::Screen(bytes))) => {
                activity.note();
                unacknowledged.send_modify(|total| *total += bytes.len() as u64);
                screen.send(Message::Binary(bytes.into())).await.ok()?;
            }
            Ok(Some(Reply::Closed(reason))) => return Some(reason),
            _ => return Some(SANDBOX_ENDED.to_owned()),
        }
    }
}

async fn type_in(
    mut early: VecDeque<Message>,
    keyboard: &mut Keyboard,
    mut input: Link,
    activity: &Activity,
    unacknowledged: &watch::Sender<u64>,
) -> End {
    loop {
        let message = match early.pop_front() {
            Some(message) => message,
            None => keyboard.next().await?.ok()?,
        };
        let requests = match message {
            Message::Binary(bytes) => {
                activity.note();
                bytes.chunks(PIECE_BYTES).map(|piece| Request::Input(piece.to_vec())).collect()
            }
            Message::Text(json) => match serde_json::from_str(&json) {
                Ok(TerminalCommand::Resize { cols, rows }) => vec![Request::Resize(Size { cols, rows })],
                Ok(TerminalCommand::Ack { bytes }) => {
                    unacknowledged.send_modify(|total| *total = total.saturating_sub(bytes.into()));
                    continue;
                }
                Err(_) => {
                    let advice = r#"Send keys as binary messages. A text message must be {"type": "resize", "cols": N, "rows": N} or {"type": "ack", "bytes": N}."#;
                    return Some(advice.to_owned());
                }
            },
            Message::Close(_) => return None,
            Message::Ping(_) | Message::Pong(_) => continue,
        };
        for request in requests {
            if input.send(&request).await.is_err() {
                return Some(SANDBOX_ENDED.to_owned());
            }
        }
    }
}

async fn tell(screen: &mut Screen, event: &TerminalEvent) -> Option<()> {
    screen.send(Message::text(serde_json::to_string(event).ok()?)).await.ok()
}
