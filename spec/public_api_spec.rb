# frozen_string_literal: true

require "open3"

# Programs that were written against a release must keep working: lines may be added to the fixture, but not changed.
RSpec.describe "the public API" do
  # A process of its own lists it, as other specs add ops and methods.
  before(:context) do
    root = File.expand_path("..", __dir__)
    listing, errors, status = Open3.capture3(RbConfig.ruby, "-Ilib", "spec/public_api/list.rb", chdir: root)
    raise errors unless status.success?

    @api = listing.lines(chomp: true)
  end

  it "is the pinned one" do
    pinned = File.readlines(File.join(__dir__, "fixtures/public_api.txt"), chomp: true)

    expect(@api.map { |line| line.delete_suffix(" UNDOCUMENTED") }).to match_array(pinned)
  end

  it "is documented" do
    expect(@api.grep(/ UNDOCUMENTED\z/)).to be_empty
  end
end
