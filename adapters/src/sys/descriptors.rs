//! The open files that this process inherited.

/// Keeps all but the standard streams from the programs that it starts. One that runs on would hold its caller's locks
/// and pipes for good.
#[allow(unsafe_code)]
pub fn keep_from_children() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers = entries.filter_map(|entry| entry.file_name().to_str()?.parse::<libc::c_int>().ok());
    for number in numbers.filter(|number| *number > libc::STDERR_FILENO) {
        // SAFETY: the call takes integers, touches no memory and closes nothing.
        unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}
