# frozen_string_literal: true

source "https://rubygems.org"

gemspec

gem "rake"
gem "rake-compiler"
gem "ruby-progressbar"

group :test do
  gem "benchmark"
  gem "bigdecimal"
  gem "csv"
  # The two Numo gems clash, so each is tested on some of the Rubies.
  gem (RUBY_VERSION < "3.2") ? "numo-narray" : "numo-narray-alt"
  gem "puma"
  gem "rspec"
  gem "tokenizers"
end

group :lint do
  gem "rbs"
  gem "standard"
  gem "steep"
  gem "yard"
end
