# frozen_string_literal: true

require_relative "app"

abort "#{Network::FILE} is missing. Run train.rb first." unless File.file?(Network::FILE)
run App.new(TensorStreamRs.load_tensors(Network::FILE))
