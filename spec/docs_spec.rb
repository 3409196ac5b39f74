# frozen_string_literal: true

require "open3"

RSpec.describe "the manual" do
  include_context "with files"

  root = File.expand_path("..", __dir__)
  pages = Dir.glob(["README.md", "CHANGELOG.md", "docs/*.md", "{bench,examples/*}/README.md"], base: root)

  # A page's Ruby blocks as one program, with the page's line numbers.
  def program_of(text)
    in_ruby_block = false
    lines = text.lines.map do |line|
      if line.start_with?("```")
        in_ruby_block = line.start_with?("```ruby")
        "\n"
      else
        in_ruby_block ? with_check(line) : "\n"
      end
    end
    lines.join
  end

  # Turns `expression # => value` into a call of `check`.
  def with_check(line)
    line.sub(/\A(?<expression>.*\S)\s+# => (?<value>.*)$/, 'check((\k<expression>), (\k<value>))')
  end

  def run_program(program)
    checker = scratch("check.rb", <<~'RUBY')
      def check(got, want)
        raise "expected #{want.inspect}, got #{got.inspect}" unless got == want
      end
    RUBY
    page = scratch("page.rb", program)
    Open3.capture2e(RbConfig.ruby, "-I", RubyProcess::LIB, "-rtensor_stream_rs", "-r", checker, page, chdir: folder)
  end

  # GitHub's anchors for a page's headings.
  def anchors_of(path)
    prose = File.read(path, encoding: "UTF-8").gsub(/^```.*?^```/m, "")
    headings = prose.scan(/^#+ (.*)/).flatten
    headings.map { |heading| heading.downcase.gsub(/[^\w -]/, "").tr(" ", "-") }
  end

  def leads_somewhere?(link, from:)
    file, anchor = link.split("#")
    target = file.empty? ? from : File.expand_path(file, File.dirname(from))
    File.exist?(target) && (anchor.nil? || anchors_of(target).include?(anchor))
  end

  it "has pages" do
    expect(pages).to include("README.md", "docs/architecture.md")
  end

  it "fails a snippet whose value is wrong" do
    output, status = run_program(program_of("Text\n```ruby\n1 + 1 # => 3\n```\n"))

    expect(status).not_to be_success
    expect(output).to include("expected 3, got 2", "page.rb:3")
  end

  pages.each do |page|
    path = File.join(root, page)
    text = File.read(path, encoding: "UTF-8")

    it "has links that lead somewhere in #{page}" do
      local_links = text.scan(/\]\((?!https?:)([^)]+)/).flatten
      broken = local_links.reject { |link| leads_somewhere?(link, from: path) }

      expect(broken).to be_empty
    end

    next unless text.include?("```ruby")

    it "runs the Ruby in #{page}" do
      output, status = run_program(program_of(text))

      expect(status).to be_success, output
    end
  end
end
