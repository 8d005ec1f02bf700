internal import ToolturnBindings

extension [String: String] {
    init(_ headers: [FfiHeader]) {
        self.init(headers.map { ($0.name, $0.value) }) { "\($0),\($1)" }
    }

    var lowered: [FfiHeader] { map { FfiHeader(name: $0, value: $1) } }
}
