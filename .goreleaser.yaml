# A tag such as v1.2.3 starts .github/workflows/release.yml, which builds and publishes all of this.
# To build it into dist/ and publish nothing: goreleaser release --snapshot --clean
version: 2
project_name: vaduno-hook

builds:
  - &program
    id: hook
    main: ./cmd/vaduno-hook
    binary: vaduno-hook
    targets: # .ci/run leaves out those that it cannot run.
      - linux_amd64
      - linux_arm64
      - windows_amd64
      - windows_arm64 # not run
      - darwin_amd64 # not run
      - darwin_arm64 # not run
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [urfave_cli_no_docs] # The hook starts about 1 ms sooner without the library that writes man pages.
    ldflags: ["-s -w -X github.com/vaduno/vaduno-hook/internal/command.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: server
    main: ./cmd/vaduno-server
    binary: vaduno-server

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    builds_info: { owner: root, group: root, mode: 0755, mtime: "{{ .CommitDate }}" }
    files:
      - src: "{README.md,SECURITY.md,CHANGELOG.md,LICENSE}"
        info: &page { owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}" }
      - { src: docs, info: *page }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .PackageName }}_{{ .Version }}_{{ .Arch }}"
    description: &description Spend firewall for AI agents
    homepage: &homepage https://github.com/vaduno/vaduno-hook
    maintainer: The vaduno-hook authors
    license: MIT
    section: utils
    priority: optional
    mtime: "{{ .CommitDate }}"
    contents:
      - { src: README.md, dst: /usr/share/doc/vaduno-hook/README.md }
      - { src: SECURITY.md, dst: /usr/share/doc/vaduno-hook/SECURITY.md }
      - { src: CHANGELOG.md, dst: /usr/share/doc/vaduno-hook/CHANGELOG.md }
      - { src: LICENSE, dst: /usr/share/doc/vaduno-hook/LICENSE }
      - { src: docs, dst: /usr/share/doc/vaduno-hook/docs, type: tree }
      - { src: packaging/completion.bash, dst: /usr/share/bash-completion/completions/vaduno-hook }
      - { src: packaging/completion.bash, dst: /usr/share/bash-completion/completions/vaduno-server }

# GoReleaser prefers casks, but macOS quarantines a cask's unsigned programs. A formula also serves Linux.
brews:
  - description: *description
    homepage: *homepage
    license: MIT
    directory: Formula
    url_template: https://github.com/vaduno/vaduno-hook/releases/download/{{ .Tag }}/{{ .ArtifactName }}
    install: |
      bin.install "vaduno-hook", "vaduno-server"
      doc.install "README.md", "SECURITY.md", "CHANGELOG.md", "docs"
      generate_completions_from_executable(bin/"vaduno-hook", "completion")
      generate_completions_from_executable(bin/"vaduno-server", "completion", base_name: "vaduno-server")
    test: |
      assert_match "BUDGET_EXCEEDED", shell_output("#{bin}/vaduno-hook demo")
    repository: { owner: vaduno, name: homebrew-tap, token: "{{ .Env.HOMEBREW_TAP_TOKEN }}" }
    skip_upload: '{{ if envOrDefault "HOMEBREW_TAP_TOKEN" "" }}auto{{ else }}true{{ end }}'

checksum:
  name_template: SHA256SUMS

snapshot:
  version_template: "{{ .Version }}-snapshot"

release:
  github: { owner: vaduno, name: vaduno-hook }
  prerelease: auto
  header: See [the changelog](https://github.com/vaduno/vaduno-hook/blob/{{ .Tag }}/CHANGELOG.md).
  extra_files:
    - glob: dist/homebrew/Formula/vaduno-hook.rb

changelog:
  disable: true
