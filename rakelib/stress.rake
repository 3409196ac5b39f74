# frozen_string_literal: true

namespace :spec do
  desc "Run the specs of the binding under GC.stress, and then with compaction"
  task :stress do
    %w[stress compact].each do |mode|
      sh({"GC_MODE" => mode}, RbConfig.ruby, "-S", "rspec", "--tag", "binding")
    end
  end
end
