//! The tests' own Postgres leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::{env, io};

use brocket_testkit::{Database, eventually};

const AS_VICTIM: &str = "BROCKET_TEST_AS_VICTIM";

#[tokio::test]
async fn the_shared_server_ends_with_a_test_process_that_is_killed() {
    if env::var_os(AS_VICTIM).is_some() {
        println!("\n{}", Database::postgres().url());
        io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let mut this_test = Command::new(env::current_exe().unwrap());
    this_test.args(["the_shared_server_ends", "--nocapture"]).env(AS_VICTIM, "1");
    let mut victim = this_test.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.find(|line| line.starts_with("postgres://")).unwrap();
    let address = url.split(['@', '/']).nth(3).unwrap();
    TcpStream::connect(address).unwrap();

    victim.kill().unwrap();
    victim.wait().unwrap();
    eventually("Postgres to end", || async { TcpStream::connect(address).err() }).await;
}
