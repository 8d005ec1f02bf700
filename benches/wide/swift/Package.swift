// swift-tools-version: 6.0
import PackageDescription

let package = Package(
    name: "player",
    platforms: [.macOS(.v12)],
    dependencies: [.package(name: "toolturn", path: "../../..")],
    targets: [
        .executableTarget(
            name: "Player", dependencies: [.product(name: "Toolturn", package: "toolturn")])
    ]
)
