import Foundation

/// Wakes a mailbox by a deadline. An early wake is harmless, so a deadline that only moves later,
/// as the idle timeout does with each chunk, costs no new timer.
final class Alarm {
    private let timer = DispatchSource.makeTimerSource()
    private var due = DispatchTime.distantFuture

    init(waking mailbox: Mailbox) {
        timer.setEventHandler { mailbox.wake() }
        timer.activate()
    }

    deinit {
        timer.cancel()
    }

    func ring(withinMs delay: UInt64) {
        let now = DispatchTime.now()
        let wanted = now + .milliseconds(Int(min(delay, UInt64(Int32.max))))
        guard wanted < due || due <= now else { return }
        due = wanted
        timer.schedule(deadline: due)
    }
}
