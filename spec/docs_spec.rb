# frozen_string_literal: true

require "open3"
require "tmpdir"

RSpec.describe "the manual" do
  root = File.expand_path("..", __dir__)
  pages = Dir.glob(["README.md", "docs/*.md"], base: root)

  # A page's Ruby blocks as one program with the page's line numbers. A line that ends in `# => value` is checked.
  def program(text)
    inside = false
    text.lines.map do |line|
      fence = line.start_with?("```")
      inside = line.start_with?("```ruby") if fence
      (inside && !fence) ? line.sub(/\A(.*\S)\s+# => (.*)$/) { "check((#{$1}), (#{$2}))" } : "\n"
    end.join
  end

  pages.each do |page|
    text = File.read(File.join(root, page), encoding: "UTF-8")

    it "has links that lead somewhere in #{page}" do
      targets = text.scan(/\]\((?!https?:|#)([^)#]+)/).flatten
      expect(targets.reject { |target| File.exist?(File.expand_path(target, File.dirname(File.join(root, page)))) }).to eq([])
    end

    next unless text.include?("```ruby")

    it "runs the Ruby in #{page}" do
      check = 'def check(got, want) = got == want || raise("expected #{want.inspect}, got #{got.inspect}"); ' # standard:disable Lint/InterpolationCheck
      Dir.mktmpdir do |folder|
        File.write(File.join(folder, "page.rb"), check + program(text))
        output, status = Open3.capture2e(RbConfig.ruby, "-I#{root}/lib", "-rtensor_stream_rs", "page.rb", chdir: folder)
        expect(status).to be_success, output
      end
    end
  end
end
