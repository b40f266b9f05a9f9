# tools/dist runs this. It sets the variables, and first writes the completions, manual pages and licences into .dist.
version: 2
project_name: threadls
dist: .dist/out

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - main: ./cmd/threadls
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

archives:
  - name_template: "threadls-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
    wrap_in_directory: true
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - README.md
      - CHANGELOG.md
      - LICENSE
      - { src: .dist/THIRD-PARTY.txt, strip_parent: true }
      - docs
      - lua
      - plugin
      - editors/nvim
      - editors/helix
      - editors/emacs
      - { src: .dist/completions/*, dst: completions, strip_parent: true }
      - { src: .dist/man/*, dst: man, strip_parent: true }

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: &description Review, rewind and search what your coding agents do
    maintainer: The threadls authors
    license: MIT
    section: devel
    dependencies: [git]
    contents:
      - { src: .dist/completions/threadls.bash, dst: /usr/share/bash-completion/completions/threadls }
      - { src: .dist/completions/threadls.zsh, dst: /usr/share/zsh/vendor-completions/_threadls }
      - { src: .dist/completions/threadls.fish, dst: /usr/share/fish/vendor_completions.d/threadls.fish }
      - { src: .dist/man/*, dst: /usr/share/man/man1/ }
      - { src: LICENSE, dst: /usr/share/doc/threadls/copyright }
      - { src: .dist/THIRD-PARTY.txt, dst: /usr/share/doc/threadls/THIRD-PARTY.txt }
      - { src: docs, dst: /usr/share/doc/threadls/docs, type: tree }
      - { src: README.md, dst: /usr/share/doc/threadls/README.md }

# GoReleaser prefers casks, but macOS quarantines a cask's binary unless it is notarized.
brews:
  - description: *description
    homepage: https://github.com/threadls/threadls
    license: MIT
    url_template: "{{ .Env.RELEASE_URL }}/{{ .ArtifactName }}"
    repository: { owner: threadls, name: homebrew-tap }
    skip_upload: true
    install: |
      bin.install "threadls"
      bash_completion.install "completions/threadls.bash" => "threadls"
      zsh_completion.install "completions/threadls.zsh" => "_threadls"
      fish_completion.install "completions/threadls.fish"
      man1.install Dir["man/*"]
      doc.install "README.md", "THIRD-PARTY.txt", "docs"
    test: |
      assert_match version.to_s, shell_output("#{bin}/threadls --version")

checksum: { disable: true } # tools/dist adds packages, and then sums them all.
release: { disable: true }
